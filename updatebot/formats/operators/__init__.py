"""Operators that install a chart from a few fields of an object."""
