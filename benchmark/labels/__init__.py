"""Measures the mapping of raw names and the inference of missing labels. See docs/labels.md."""
