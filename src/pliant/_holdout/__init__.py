"""Holding rows out: how to split them, and how to fit a learner to every split."""
