"""One thin estimator per interval method."""
