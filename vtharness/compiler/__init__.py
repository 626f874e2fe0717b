"""Contracts to SQL trees. Pure: the same contracts always give the same SQL."""
