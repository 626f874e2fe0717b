"""Contracts to SQL trees. Pure: the same contracts always give the same SQL."""

# Part of every stored result's key. Raise it with any change, here or in an engine, that can change a result.
VERSION = 5
