"""The database, which is the truth about jobs, policies and keys."""
