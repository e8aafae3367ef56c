"""Trains bundles on labelled videos, and evaluates recipes and thresholds."""
