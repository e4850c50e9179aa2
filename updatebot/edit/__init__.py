"""Turn moves into new file contents by splicing, and prove that nothing else moved."""
