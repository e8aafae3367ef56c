"""Plumbing for long-running processes: logs, periodic tasks and resource limits."""
