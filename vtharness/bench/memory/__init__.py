"""Measures what a site's memory saves on protocols that it did not learn from."""
