"""Losses, and the way from a model's raw score to its prediction."""
