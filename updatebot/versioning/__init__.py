"""Version schemes. `protocol.py` says what one provides, and `table.py` lists them."""
