"""A PostgreSQL URL, with its secrets and without. No error repeats it, since a slip can put a password anywhere."""

import re
from dataclasses import dataclass, field

from psycopg.pq import Conninfo
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from vtharness.contracts.errors import InputError

_SCHEMAS = "schemas"
_OPTIONS = {option.keyword.decode(): option.dispchar for option in Conninfo.get_defaults()}
# The driver marks what must not be shown.
_SECRETS = [name for name, mark in _OPTIONS.items() if mark]
_MALFORMED = (
    "The source's URL is malformed. Write postgresql://USER@HOST:PORT/DATABASE?schemas=ONE,TWO, and give the password "
    "in PGPASSWORD or ~/.pgpass. Inside a URL, write @ as %40, / as %2F, ? as %3F and & as %26."
)


@dataclass(frozen=True)
class Address:
    url: URL = field(repr=False)
    """For the driver."""
    located: str
    schemas: tuple[str, ...]


def parse(source: object) -> Address:
    text = source.render_as_string(hide_password=False) if isinstance(source, URL) else str(source)
    account, at, place = text.partition("://")[2].rpartition("@")
    # With more of these, there is no telling where the password ends and the host begins.
    if "?" in account or ("@" in account and "/" in account) or "/" in account.partition(":")[0]:
        raise InputError(_MALFORMED)
    try:
        url = make_url(f"postgresql+psycopg://{account.replace('@', '%40')}{at}{place}")
    except (ArgumentError, ValueError):
        raise InputError(_MALFORMED) from None
    if set(url.query) - {*_OPTIONS, _SCHEMAS}:
        raise InputError(f"The source's URL has an option that is neither `{_SCHEMAS}` nor one of libpq's.")
    kept = url.difference_update_query(_SECRETS)
    shown = URL.create("postgresql", kept.username, None, kept.host, kept.port, kept.database, kept.query)
    located = shown.render_as_string().replace("%2C", ",")
    if re.search(r"(?i)(?:password|pwd)(?:\W|%20)*(?:=|%3D)", located):
        raise InputError(_MALFORMED)
    schemas = ",".join(url.normalized_query.get(_SCHEMAS, ())).split(",")
    return Address(url.difference_update_query([_SCHEMAS]), located, tuple(filter(None, map(str.strip, schemas))))
