"""A formula in other languages: lowered once to an expression tree, then printed."""
