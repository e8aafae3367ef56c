"""The review queue, its exhibits, and training and comparing bundles on reviewers' decisions."""
