"""Decide what becomes of each pin, and which moves share a pull request. Pure: time and history are arguments."""
