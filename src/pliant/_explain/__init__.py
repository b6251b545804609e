"""Models in words and formulas."""
