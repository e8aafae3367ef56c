"""Where uploads and models are kept: a folder, or an S3-compatible bucket."""
