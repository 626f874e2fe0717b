"""Proposes steps that clean a site's tables, and measures what they do."""
