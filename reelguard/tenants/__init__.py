"""Tenants, with their keys, audit logs and counters."""
