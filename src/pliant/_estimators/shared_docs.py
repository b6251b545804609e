"""Docstring entries that several estimators share.

In a docstring under `@with_shared_docs`, a line `$name` stands for the entry of that name.
"""

import re
from textwrap import dedent, indent
from typing import TypeVar

Documented = TypeVar("Documented")

_SIZE = {
    "max_terms": """
        max_terms : int or "auto", default="auto"
            The most terms to build before pruning, counting the intercept. Raise it if `summary`
            says that the search stopped at this limit. "auto" is three times the square root of
            the number of rows, but from 21 to 151, and two more for each of your `knots`.
    """,
    "max_kept": """
        max_kept : int or None, default=None
            The most terms to keep after pruning, counting the intercept. Set it to get a shorter
            formula.
    """,
    "tol": """
        tol : float, default=1e-4
            Ends the search for terms early, to save time. The search stops after several steps in
            a row that each remove less than this share of the remaining error, or no more than
            noise would. 0 turns both tests off.
    """,
    "penalty": """
        penalty : float or "auto", default="auto"
            What a knot costs, as a number of parameters. A higher cost gives fewer terms. "auto"
            is 2 if `max_degree` is 1 and otherwise 3, or more if there are many inputs. It also
            charges a term more where the rows are noisier. For classes, counts, amounts and
            quantiles, giving a number makes the search choose terms by least squares.
    """,
}

_LOSS = {
    "loss": """
        loss : {"squared_error", "huber", "poisson", "gamma", "tweedie", "quantile"}
            The error to minimise, which should suit the target. The default is least squares, and
            is the only one for several outputs. "huber" resists outliers in the target. "poisson"
            is for counts, "gamma" for positive amounts and "tweedie" for amounts that are often
            zero; these three use a log link. "quantile" predicts a quantile instead of the mean.
    """,
    "power": """
        power : float, default=1.5
            For `loss="tweedie"`: the variance grows as this power of the mean. It lies between 1,
            which is like Poisson, and 2, which is like Gamma.
    """,
    "quantile": """
        quantile : float, default=0.5
            For `loss="quantile"`: the share of the rows that should lie below the prediction.
    """,
    "exposure": """
        exposure : str, int or None, default=None
            The name or position of a column of `X` that the target is proportional to, such as
            years at risk. The model learns the target per unit of it, and multiplies by it to
            predict. The column is not used as an input.
    """,
}

_SHAPE = {
    "min_span": """
        min_span : int or "auto", default="auto"
            The fewest rows between two knots of an input, among terms whose other factors are the
            same. Raise it if the formula follows noise. "auto" is Friedman's rule, relaxed to
            three rows where the evidence is overwhelming.
    """,
    "end_span": """
        end_span : int or "auto", default="auto"
            The fewest rows between a knot and either end of its input. Raise it if a few extreme
            rows bend the formula. "auto" is Friedman's rule, doubled in interactions and relaxed
            as for `min_span`.
    """,
    "min_span_alpha": """
        min_span_alpha : float, default=0.05
            For `min_span="auto"`: the accepted chance that a run of noise attracts a knot. A lower
            value keeps knots further apart.
    """,
    "linear_inputs": """
        linear_inputs : sequence of str or int, default=()
            The names or positions of inputs that must enter as straight lines, with no knots.
    """,
    "additive_inputs": """
        additive_inputs : sequence of str or int, default=()
            The names or positions of inputs that must not interact with any other.
    """,
    "new_input_penalty": """
        new_input_penalty : float, default=0.0
            Raise it to get a formula with fewer inputs. The gain from an input that is not yet in
            the model is divided by one plus this number.
    """,
    "monotonic_cst": """
        monotonic_cst : dict or None, default=None
            Makes the prediction move only one way with an input. With `{"debt": 1}` it never falls
            as debt rises, and with -1 it never rises. This holds for all values of all the inputs.
            A list with 1, -1 or 0 for every input also works. The input cannot be text or cyclic.
    """,
    "knots": """
        knots : dict or None, default=None
            Places where you know that the slope changes, such as `{"age": [25, 60]}`. These hinges
            are always in the model, beside any that the search finds. Each must lie inside the
            range of its input.
    """,
    "shrinkage": """
        shrinkage : bool, default=True
            Whether to pull uncertain coefficients towards zero, which usually predicts better.
            False gives the chosen terms their least-squares or maximum-likelihood coefficients,
            unless the model also has a lasso.
    """,
    "smooth": """
        smooth : bool, default=False
            Whether to round the corner of each hinge with a cubic, so that the slope is
            continuous. It cannot be used with `monotonic_cst`.
    """,
    "classic": """
        classic : bool, default=False
            True gives Friedman's algorithm alone, for comparison with other MARS programs. It
            turns off the automatic logarithms, calendars, jumps, powers and shrinkage, and the
            search for times and groups.
    """,
    "extrapolation": """
        extrapolation : {"bounded", "linear"}, default="bounded"
            What to predict outside the training range. "bounded" continues a trend about as far as
            the rows that show it reach, and then levels off. "linear" continues it without limit.
    """,
}

_READING = {
    "link": """
        link : {"auto", "identity", "log"}, default="auto"
            The scale on which the target is modelled. "log" suits effects that multiply, "identity"
            suits effects that add, and "auto" chooses from the data. Either way, predictions are in
            the target's own units, and a predicted mean needs no correction.
    """,
    "log_inputs": """
        log_inputs : "auto" or sequence of str or int, default="auto"
            The names or positions of inputs to take logarithms of, as suits a power law. They must
            not be negative. "auto" chooses from the data, and `()` takes none.
    """,
    "cyclic": """
        cyclic : dict or None, default=None
            The period of each input that goes round, such as `{"direction": 360}`, so that the
            model treats 359 as close to 1.
    """,
    "time": """
        time : str, int or None, default="auto"
            The name or position of the column that orders the rows in time. If rows close in time
            err alike, the model allows for that, and errors and intervals are measured on
            forecasts. "auto" looks among the date columns, so a numbered time must be named. None
            treats no column as time.
    """,
    "scaling": """
        scaling : {"learned", "standard", "minmax", "none"}, default="learned"
            How much each input counts in the distance between rows. "learned" fits that to the
            target, so that irrelevant inputs count for little. "standard" divides each input by
            its standard deviation, "minmax" by its range, and "none" leaves it as it is. With
            those three, logarithms are taken only where `link` and `log_inputs` ask for them.
    """,
    "n_jobs": """
        n_jobs : int or None, default=-1
            The number of threads for fitting and predicting. -1 is every core, and None is one.
            The results do not depend on it.
    """,
}

_ARGUMENTS = {
    "training_X": """
        X : table of shape (rows, inputs)
            The inputs: an array, a pandas, polars or Arrow frame, a series, or a dictionary of
            columns. Columns may hold numbers, text, dates and gaps.
    """,
    "X": """
        X : table of shape (rows, inputs)
            Rows with the inputs given to `fit`. Named columns are matched by name.
    """,
    "y": """
        y : array-like of shape (rows,) or (rows, outputs)
            The target, with no gaps.
    """,
    "sample_weight": """
        sample_weight : array-like of shape (rows,) or None, default=None
            How much each row counts. Only the ratios matter, and a weight of zero deletes its row.
    """,
    "groups": """
        groups : array-like of shape (rows,) or None, default=None
            A label for rows that belong together, such as a patient or a batch. Each group is held
            out whole, so that errors are measured on new groups. With None, groups are looked for
            among the inputs.
    """,
}

_RESULTS = {
    "self": """
        self
            The fitted estimator.
    """,
    "term_coef_": """
        term_coef_ : ndarray of shape (terms,) or (outputs, terms)
            The coefficient of each term in `get_feature_names_out`, the intercept first.
    """,
    "pruning_path_": """
        pruning_path_ : dict of ndarray
            How the size was judged: a column "terms", and the criterion of the best model of that
            size. GCV is given as a share of that of the intercept alone.
    """,
    "formula_importances": """
        feature_importances_ : ndarray of shape (inputs,)
            How much each input matters: its share of the rise in error when its terms are dropped.
            The shares sum to one, unless no input is used.
    """,
    "shuffled_importances": """
        feature_importances_ : ndarray of shape (inputs,)
            How much each input matters, by how far predictions move when it is shuffled. The
            shares sum to one, unless no input is used.
    """,
    "distance_importances": """
        scales_ : ndarray of shape (inputs,)
            How much each input counts in the distance: how far it spreads the rows, relative to
            the input that spreads them most.
        feature_importances_ : ndarray of shape (inputs,)
            How much each input matters to the predictions. The shares sum to one, unless no input
            is used.
    """,
    "inputs_seen": """
        n_features_in_ : int
            The number of columns given to `fit`.
        feature_names_in_ : ndarray of str
            Their names. It exists only if they had names.
    """,
}

ENTRIES = _SIZE | _LOSS | _SHAPE | _READING | _ARGUMENTS | _RESULTS


def expanded(docstring: str) -> str:
    def entry(line: re.Match[str]) -> str:
        return indent(dedent(ENTRIES[line["name"]]).strip(), line["margin"])

    return re.sub(r"(?m)^(?P<margin> *)\$(?P<name>\w+)$", entry, docstring)


def with_shared_docs(documented: Documented) -> Documented:
    if documented.__doc__:  # `python -OO` leaves none
        documented.__doc__ = expanded(documented.__doc__)
    return documented
