"""The built-in policies, and each tenant's own."""
