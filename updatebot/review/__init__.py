"""Tell what an upgrade will do: findings, notes and the rendered diff."""
