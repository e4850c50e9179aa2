"""The operator's file and a repository's policy."""
