"""The review queue, what reviewers are shown, and what their decisions can teach a model."""
