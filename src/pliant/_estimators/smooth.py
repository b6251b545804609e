"""A Gaussian process that chooses its own kernel, lengths, scales and noise."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self, get_args

import numpy as np

from pliant._data.rows import as_rows
from pliant._data.schema import Schema
from pliant._estimators import settings
from pliant._estimators.base import Regressor, State
from pliant._estimators.holdout_settings import with_groups
from pliant._estimators.local_base import range_in_words
from pliant._estimators.reading_settings import nearby_reading
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain import smooth as explained
from pliant._explain.summary import Summary
from pliant._explain.views import LikelihoodPath, SelectionView
from pliant._methods.local import LocalMethod
from pliant._methods.method import Pending
from pliant._runtime import threads
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array
from pliant._smooth.learner import SmoothFit, SmoothLearner, SmoothSettings
from pliant._smooth.prior import Fixed, KernelName


@with_shared_docs
class SmoothRegressor(Regressor[SmoothFit]):
    """A Gaussian process that chooses its own kernel, scales and noise.

    Use it for simulator runs, designed experiments and other tables of up to a few thousand rows
    whose response is smooth. It does less well on jumps and on gross outliers. Settings left at
    "auto" are chosen by the marginal likelihood. A fitted model holds its training rows, and so
    does its file.

    Parameters
    ----------
    kernel : {"auto", "gaussian", "matern", "exponential"}, default="auto"
        How smooth the response is, from "gaussian" for very smooth to "exponential" for rough.
        "matern" lies between them, with a smoothness of 3/2. "auto" mixes all three.
    additive : bool, default=True
        Whether to add simple effects to that kernel: a line and a curve for each number, an effect
        for each level of text, and their pairs. False leaves the kernel alone, as in textbooks.
    length_scale : float, dict or "auto", default="auto"
        How far an input must move to change the response much, in the input's own units. Give one
        length for all the inputs, or a dictionary such as `{"heat": 20}` for some of them.
    signal : float or "auto", default="auto"
        The standard deviation of the part of the response that `kernel` models. To give it, you
        must also name the kernel. It is in the target's units, unless you set `link="log"`.
    noise : float or "auto", default="auto"
        The standard deviation of the noise in a row of average weight, in the same units as
        `signal`. Use 0 for a simulator that always gives the same answer.
    $link
    log_inputs : "auto" or sequence of str or int, default="auto"
        The names or positions of inputs to take logarithms of. "auto" learns a scale for each
        number, between the number itself and its logarithm, and `()` leaves them all as they are.
    $cyclic
    $time
    $n_jobs

    Attributes
    ----------
    length_scale_ : ndarray of shape (inputs,) or (outputs, inputs)
        The length of each input, measured about its median. An input can matter and yet have a
        great length, if its simple effect explains it.
    noise_ : float or ndarray of shape (outputs,)
        The standard deviation of the noise in a row of average weight, on the scale of `link_`.
    link_ : str or list of str
        "identity" or "log", for each output.
    search_ : dict of ndarray
        The progress of tuning for the first output, in the columns "link", "step" and "cost". The
        cost is minus the log-likelihood, with its prior.
    $shuffled_importances
    $inputs_seen

    Examples
    --------
    Fifteen runs are enough to learn a sine wave: sin(1) is 0.841, and sin(2) is 0.909.

    >>> import numpy as np
    >>> from pliant import SmoothRegressor
    >>> angle = np.linspace(0, 6, 15)
    >>> model = SmoothRegressor().fit({"angle": angle}, np.sin(angle))
    >>> model.predict({"angle": [1.0, 2.0]}).round(3)
    array([0.841, 0.909])
    """

    fit_type = SmoothFit

    def __init__(
        self,
        *,
        kernel: str = "auto",
        additive: bool = True,
        length_scale: Mapping[Any, float] | float | str = "auto",
        signal: float | str = "auto",
        noise: float | str = "auto",
        link: str = "auto",
        log_inputs: Sequence[str | int] | str = "auto",
        cyclic: Mapping[Any, float] | None = None,
        time: str | int | None = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        self.kernel = kernel
        self.additive = additive
        self.length_scale = length_scale
        self.signal = signal
        self.noise = noise
        self.link = link
        self.log_inputs = log_inputs
        self.cyclic = cyclic
        self.time = time
        self.n_jobs = n_jobs

    def _lengths(self, schema: Schema) -> tuple[float, ...]:
        if not isinstance(self.length_scale, Mapping):
            length = settings.number(self, "length_scale", 0, strict=True, unset="auto")
            return (length,) * len(schema.names) if length else ()
        lengths = [0.0] * len(schema.names)
        for name, length in self.length_scale.items():
            if not (isinstance(length, Real) and 0 < float(length) < np.inf):
                raise ValueError(f"length_scale needs a positive length for {name!r}.")
            lengths[settings.position("length_scale", name, schema.names)] = float(length)
        return tuple(lengths)

    def _fixed(self, schema: Schema) -> Fixed:
        fixed = Fixed(
            kernel=settings.choice(self, "kernel", get_args(KernelName)),
            additive=bool(settings.choice(self, "additive", (True, False))),
            lengths=self._lengths(schema),
            signal=settings.number(self, "signal", 0, MAX_MAGNITUDE, strict=True, unset="auto"),
            noise=settings.number(self, "noise", 0, MAX_MAGNITUDE, unset="auto"),
        )
        if fixed.signal and fixed.kernel == "auto":
            raise ValueError("signal is the deviation of one kernel, so name the kernel too.")
        return fixed

    @with_shared_docs
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune the process, and fit it to the rows.

        The variance of a row's noise is in inverse proportion to its weight. Rows of one group may
        share a part of their noise.

        Parameters
        ----------
        $training_X
        $y
        $sample_weight
        $groups

        Returns
        -------
        $self
        """
        schema, target, sample = self._read(X, y, sample_weight)
        fixed = self._fixed(schema)
        reading = nearby_reading(self, schema, target, as_rows(sample), calendars=True)
        if fixed.signal or fixed.noise:  # they are in the units of one scale, as is a length
            reading = replace(reading, link="identity") if reading.link == "auto" else reading
        may_bend = tuple(j for j in reading.may_log if not (fixed.lengths and fixed.lengths[j]))
        chosen = SmoothSettings(reading.features, may_bend, reading.link, fixed)
        sample, leads, name = with_groups(sample, reading.leads, groups)
        method: LocalMethod[SmoothFit] = LocalMethod.of(
            SmoothLearner(chosen, schema.level_counts), leads
        )
        with threads.fitting(self.n_jobs):
            fitted = method.fit(sample)
        pending = Pending(method, fitted.fit.sample, fitted.ways, groups=name)
        return self._adopt(State.of(schema, target, fitted), pending)

    def predict_loo(self) -> Array:
        """Predict each training row from the other rows.

        Use it to find rows that disagree with the rest. The kernel stays as it is. It was tuned on
        these rows, so this error is somewhat optimistic.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
            The predictions, in the order of the rows given to `fit`.
        """
        if np.count_nonzero(self.state.fit.sample.weight) < 2:
            raise ValueError("Leaving a row out needs at least two training rows.")
        with threads.fitting(self.n_jobs):
            return self._shaped(self.state.fit.predict_loo())

    def _by_output(self, describe: Any) -> Any:
        processes = self.state.fit.model.processes
        values = np.concatenate([describe(process) for process in processes])
        return values[0] if self.state.target.flat else values

    @property
    def length_scale_(self) -> Array:
        return self._by_output(explained.lengths_of)

    @property
    def noise_(self) -> Any:
        copies = self.state.fit.copies
        return self._by_output(lambda process: explained.noise_of(process) * np.sqrt(copies))

    @property
    def link_(self) -> Any:
        links = self._by_output(lambda process: [process.scale.link_name] * len(process.coef))
        return links.tolist()

    @property
    def search_(self) -> dict[str, Array]:
        search = self.state.fit.search
        links = np.where(search.is_log, "log", "identity")
        return {"link": links, "step": search.step.copy(), "cost": search.cost.copy()}

    def view_selection(self) -> SelectionView:
        table, chosen = self.search_, self.state.fit.model.processes[0].scale.link_name
        path = LikelihoodPath(table["link"], table["step"], table["cost"], chosen)
        return SelectionView(table, path)

    def summary(self) -> Summary:
        """Describe the fitted process, and how well it predicts.

        The first call may refit the model a few times, to measure its held-out error.

        Returns
        -------
        Summary
            Its `table` has each input's importance, length and scale. Its `facts` give the link,
            the kernel, the noise and the error.
        """
        state = self.state
        fit, first, rows = state.fit, state.fit.model.processes[0], state.fit.sample.weighted()
        order = np.argsort(-state.importances, kind="stable")
        used = [index for index in order.tolist() if index in fit.model.used]
        lengths, scales = explained.lengths_of(first)[0], explained.scales_of(first, state.schema)
        table: dict[str, list[Any]] = {
            "input": [state.schema.names[index] for index in used],
            "importance": state.importances[used].tolist(),
            "length": lengths[used].tolist(),
            "scale": [scales[index] for index in used],
        }
        facts = {
            "Rows": len(rows),
            "Link": first.scale.link_name,
            "Kernel": explained.kernel_in_words(first),
            "Noise": explained.noise_in_words(first, float(np.ravel(self.noise_)[0])),
            **self._error_facts(),
        }
        notes = [
            *explained.notes_on(fit, state.schema, state.target.names),
            f"Bounds: predictions stay within {range_in_words(fit.model.response)}.",
            *self._common_notes(),
        ]
        return Summary(self._title(), facts, table, notes)
