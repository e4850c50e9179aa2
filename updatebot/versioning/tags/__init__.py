"""The tags of images and of git."""
