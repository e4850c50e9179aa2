"""helmfile's state files."""
