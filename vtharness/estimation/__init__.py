"""Statistics for one pair of arms: arrays in, contracts out."""
