"""Servers, forges and tools for the tests. All of them listen on loopback only."""
