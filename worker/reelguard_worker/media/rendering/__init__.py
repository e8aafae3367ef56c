"""Turns decoded frames into the upright RGB pictures that detectors get."""
