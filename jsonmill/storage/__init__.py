"""Saving and loading, data sets on disk, and loaders."""
