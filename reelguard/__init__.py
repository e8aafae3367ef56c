"""The ground floor: evidence, policies, judging, settings, the ledger and storage."""
