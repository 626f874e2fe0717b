"""The true cohorts, in plain Python from the simulator's facts. It shares no code with the product."""
