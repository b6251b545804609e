"""MARS: the forward pass, pruning, the lasso, and the fitted model."""
