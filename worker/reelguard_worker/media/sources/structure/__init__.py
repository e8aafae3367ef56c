"""What each byte of a file is for, by format. These parsers decode no picture."""
