"""Held-out errors, and the prediction intervals that follow from them."""
