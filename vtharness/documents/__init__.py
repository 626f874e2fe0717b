"""Files to passages of text."""
