"""Files as text that knows where it was written: trees, YAML and Go templates."""
