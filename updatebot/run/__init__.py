"""The flow and nothing else: which stage runs when."""
