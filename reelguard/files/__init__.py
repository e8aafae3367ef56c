"""Reading and writing local files: folders, TOML and CSV."""
