"""Plumbing that knows nothing of charts."""
