"""The work that waits for a worker: leases, attempts and retries."""
