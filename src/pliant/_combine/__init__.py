"""What is built from several fits: the automatic blend, and prediction intervals."""
