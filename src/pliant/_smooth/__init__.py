"""A Gaussian process that chooses its own covariance, scales and noise."""
