"""Jobs, their reports, and the decisions that set their outcomes."""
