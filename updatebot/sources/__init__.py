"""Where versions are published. `protocol.py` says what a source provides, and `table.py` lists them."""
