"""Nodes as a table of named features."""
