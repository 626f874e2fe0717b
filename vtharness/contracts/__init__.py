"""Frozen models that the roles exchange, and the errors. No I/O."""
