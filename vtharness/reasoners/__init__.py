"""Whatever proposes a decision from a brief."""
