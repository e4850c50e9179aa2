"""Bring a forge in line with the proposals: git, the decision table, and the forges."""
