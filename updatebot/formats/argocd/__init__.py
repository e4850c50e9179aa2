"""Argo CD's objects."""
