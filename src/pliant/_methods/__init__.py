"""Whole fits: each way to a model, for all the rows and again without some of them."""
