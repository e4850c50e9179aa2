"""Helm repositories, which have an index.yaml."""
