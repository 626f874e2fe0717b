"""Read-only engines over a site's data."""
