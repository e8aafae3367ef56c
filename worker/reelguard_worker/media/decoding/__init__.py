"""Decodes the chosen frames, on several threads."""
