"""Opens files, demuxes them, and finds what is missing from or embedded in them."""
