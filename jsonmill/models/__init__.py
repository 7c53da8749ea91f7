"""Multi-instance models, and the estimators built on them."""
