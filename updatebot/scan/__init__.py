"""Read a repository: its pins today, and what went before."""
