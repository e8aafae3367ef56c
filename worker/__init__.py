"""Video in, evidence out."""
