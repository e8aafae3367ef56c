"""Tracks and their packets: timestamps, framing and GOPs. Nothing here decodes."""
