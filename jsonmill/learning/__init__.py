"""Targets, learners, folds and the blend."""
