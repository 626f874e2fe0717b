"""Contracts and results in words."""
