"""The built-in detectors, a folder each, and the code that loads and runs any detector.

The API imports each folder's `__init__` for its spec, so those import no decoder or model.
"""
