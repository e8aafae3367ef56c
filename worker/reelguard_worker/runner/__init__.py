"""The processes that do the work, and the limits that they are held to."""
