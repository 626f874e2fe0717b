"""The reasoner that needs no model: a grammar, and the typed facts in skills."""
