"""Skills, terminology and units."""
