"""Computes a bundle's scores from ticks and sound, for both training and serving. No torch."""
