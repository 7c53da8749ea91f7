"""Noticing that new documents have lost what an estimator relies on."""
