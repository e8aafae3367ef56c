"""Trained models: their manifests and recipes, and which of them are active."""
