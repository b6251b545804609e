"""Whether a draft leaves cross-validation anything to decide."""

from pliant._formula.contest import is_exact
from pliant._mars.fitting import Draft

FEW_ROWS = 40  # a fold of so few says less about a term than all the rows together do
_BEYOND_DOUBT = 30.0  # a term's gain over the noise where it lies: five and a half standard errors


def is_clear_cut(draft: Draft) -> bool:
    """Every term is beyond doubt, and none of the others that were tried is worth its place."""
    selection, size = draft.choice.selection, len(draft.choice.kept)
    basis, path = selection.basis, selection.path
    if basis.rows <= FEW_ROWS or is_exact(draft):
        return True
    if size in (1, basis.size):
        return False
    gains = (path.rss[: size - 1] - path.rss[1:size]) / path.noise[1:size]
    return bool(gains.min() > _BEYOND_DOUBT * path.rss[size - 1] / (basis.rows - size))
