"""Word lists, and the timed text in which they are looked for."""
