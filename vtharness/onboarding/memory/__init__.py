"""Turns what a study settled into a site's learned skill."""
