"""Frames and clips of what was found, for a reviewer."""
