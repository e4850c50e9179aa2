"""Helm's versions and ranges."""
