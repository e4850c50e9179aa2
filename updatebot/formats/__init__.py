"""The file formats that pin charts. `protocol.py` says what one provides, and `table.py` lists them."""
