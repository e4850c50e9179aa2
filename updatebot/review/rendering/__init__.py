"""Render both charts as the cluster would, and compare renders."""
