"""What Helm does: charts, layers of values, and `helm template`."""
