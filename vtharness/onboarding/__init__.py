"""Brings a site on board: drafts and checks its pack, and learns from its studies."""
