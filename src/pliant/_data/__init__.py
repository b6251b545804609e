"""Tables as arrays: columns, targets, bounds, folds and blocks of rows."""
