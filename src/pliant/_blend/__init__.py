"""The automatic model: named parts, weighted by their held-out error."""
