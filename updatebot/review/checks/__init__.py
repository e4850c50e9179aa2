"""One file for each check: a function from a comparison and its evidence to findings. `table.py` lists them."""
