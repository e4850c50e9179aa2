"""Find repairs, and prove them."""
