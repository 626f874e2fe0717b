"""Drafts a site's skill pack from its profile, and asks what the data cannot settle."""
