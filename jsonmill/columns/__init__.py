"""Columns: all the values at one path, on Python objects or on Arrow."""
