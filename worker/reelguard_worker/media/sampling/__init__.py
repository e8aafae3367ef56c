"""Chooses which frames to decode, from the packets alone."""
