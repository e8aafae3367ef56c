"""Reads a video in one pass: demuxes it, samples and decodes frames, and records the coverage."""
