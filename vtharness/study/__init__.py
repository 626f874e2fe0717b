"""A study folder: its graph, store and revisions."""
