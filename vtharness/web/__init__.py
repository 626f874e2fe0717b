"""The review page: `vtharness serve`. Its routes are its own, and no API."""
