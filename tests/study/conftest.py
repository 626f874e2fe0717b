from studies import own_site, site, study, waiting

__all__ = ["own_site", "site", "study", "waiting"]
