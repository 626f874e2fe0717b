"""What a model may learn of a source: its tables, their joins, and look-ups behind the privacy boundary."""
