"""Flux's objects."""
