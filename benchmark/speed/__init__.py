"""One new-user cohort, built three ways and timed. See docs/speed.md."""
