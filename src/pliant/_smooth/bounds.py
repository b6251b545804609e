"""How far a process may follow a trend past its rows, and how far its predictions may then go."""

from dataclasses import replace

import numpy as np

from pliant._data.domain import MARGIN
from pliant._data.traits import TAIL
from pliant._mars.reach import scatter, trends_of, walks_inwards
from pliant._runtime.records import Array
from pliant._smooth.covariance import LINE, REACH
from pliant._smooth.process import Process

_WALKED_AXES = 12  # the likeliest to carry a trend. Each costs some two hundred predictions
_WILD_SHARE = 0.1  # of made-up rows: if more leave the usual bounds, there are empty corners
_NOISY = 0.3  # a process that leaves this share of the variance stays within the usual bounds


def with_reach(process: Process, y: Array, unexplained: float) -> Process:
    """From one with the usual margins. It leaves the share `unexplained` of the variance of `y`."""
    axes, by_axis, usual = process.axes, process.covariance.by_axis, process.response
    strongest = np.argsort(-by_axis[LINE] - by_axis[REACH], kind="stable")
    walked = strongest[axes.is_number[strongest]][:_WALKED_AXES]
    if not len(walked):
        return process
    ordered, count = np.sort(process.centres, axis=1), process.centres.shape[1]
    made_up = np.take_along_axis(ordered, (scatter(len(ordered)) * count).astype(np.int64), 1)
    ends = axes.placed(np.array([[0.0, 1.0]]))[walked]
    walks = walks_inwards(made_up, walked, ends)
    along = process.scores_at(walks.reshape(len(ordered), -1)).reshape(-1, *walks.shape[1:])
    bulk = ordered[walked][:, [int(TAIL * count), -1 - int(TAIL * count)]]
    reach = np.maximum(trends_of(along, np.abs(ends - bulk) / np.diff(ends))[0], MARGIN)
    # Where training rows were held at a bound, it stays.
    reach[(ordered[walked][:, [0, -1]] - ends) * [-1, 1] > MARGIN / 2 * np.diff(ends)] = MARGIN
    margins = np.hstack([axes.below, axes.above])
    margins[walked] = reach

    means = process.scale.means(process.scores_at(made_up))
    is_wild = (means > usual.upper) | ((means < usual.lower) & (usual.lower != 0))
    room = np.where(is_wild.mean(axis=1, keepdims=True) > _WILD_SHARE, 0.0, np.inf)
    low, high = y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True)
    response = replace(usual, link_name=process.scale.link_name).widened(
        low - room, high + room, low, high, max(1 - unexplained / _NOISY, 0.0)
    )
    return replace(
        process,
        axes=replace(axes, below=margins[:, :1].copy(), above=margins[:, 1:].copy()),
        response=replace(response, link_name="identity"),
    )
