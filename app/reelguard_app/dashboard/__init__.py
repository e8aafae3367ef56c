"""The web dashboard, rendered on the server."""
