"""Containers for extracted observations."""
