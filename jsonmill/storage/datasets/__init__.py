"""Extracted documents as shards on disk."""
