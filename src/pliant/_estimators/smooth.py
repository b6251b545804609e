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


class SmoothRegressor(Regressor[SmoothFit]):
    """A Gaussian process, for smooth responses and for tables of few, costly rows.

    Whatever is left at "auto" is chosen by the marginal likelihood, for each output. A fitted model
    holds its training rows.

    Parameters
    ----------
    kernel : {"auto", "gaussian", "matern", "exponential"}, default="auto"
        How rows grow unlike with distance. "matern" has smoothness 3/2; "auto" mixes all three.
    additive : bool, default=True
        Whether to add a line and a curve for each input, level effects, and their pairs.
    length_scale : float, dict or "auto", default="auto"
        In the inputs' own units: one for all, or some by column.
    signal, noise : float or "auto", default="auto"
        The deviations of the named `kernel`, and of a row of the mean weight, on the link's scale.
    link : {"auto", "identity", "log"}, default="auto"
        The scale of the target. Predictions are means on the target's own scale either way.
    log_inputs : "auto" or list of columns, default="auto"
        "auto" learns a scale for each number, between the number itself and its logarithm.
    cyclic : dict or None, default=None
        The period of each input that goes round, such as ``{"direction": 360}``.
    time : "auto", name, position or None, default="auto"
        The column that orders the rows in time. "auto" looks among the dates.
    n_jobs : int, default=-1
        Threads; -1 is every core. The model does not depend on it.

    Attributes
    ----------
    length_scale_, noise_, link_
        With several outputs, each has an entry for every output.
    search_ : dict
        Minus the log-likelihood of the first output, with its prior, by link and step.
    feature_importances_, n_features_in_, feature_names_in_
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune the process, and condition it on the rows.

        Weights are relative: a row's noise has a variance in inverse proportion. Rows that share a
        value of `groups` may share a part of their noise, and are held out together.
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
        """Each training row predicted without itself, in the order given to `fit`.

        The kernel is held. It was tuned on these rows, so this error is somewhat optimistic.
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
        """How far each input moves, about its median, for a unit of the kernel's distance."""
        return self._by_output(explained.lengths_of)

    @property
    def noise_(self) -> Any:
        """The deviation of a row of the mean weight, on the link's scale."""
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
        """Each input's length, scale and importance; the kernel, the noise and the error."""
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
