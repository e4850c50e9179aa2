"""Where repositories live. `protocol.py` says what a forge provides, and `table.py` lists them."""
