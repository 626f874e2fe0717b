from studies import own_site

__all__ = ["own_site"]
