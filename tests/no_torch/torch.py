"""Quick tests have this folder first on their path, so it hides the real torch."""

raise ModuleNotFoundError("A quick test can't use torch.", name="torch")
