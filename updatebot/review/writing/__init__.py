"""Put a review into words."""
