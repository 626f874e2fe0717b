"""Scores workflows on cohorts whose truth is known."""
