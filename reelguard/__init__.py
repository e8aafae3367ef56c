"""What the API and the workers share: values, pure judging, and a folder for each subject."""
