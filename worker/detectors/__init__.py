"""What looks at pictures."""
