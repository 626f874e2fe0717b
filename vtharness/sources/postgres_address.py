"""A PostgreSQL URL, with its secrets and without. No error repeats it, since a slip can put a password anywhere."""

import re
from dataclasses import dataclass, field

from psycopg.pq import Conninfo
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from vtharness.contracts.errors import InputError

_SCHEMAS, _ROW_SECURITY = _OWN = "schemas", "row_security"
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
    accepts_row_security: bool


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
    if unknown := [name for name in url.query if name not in (*_OPTIONS, *_OWN)]:
        # What follows a password may be the rest of it.
        is_word = re.fullmatch(r"[A-Za-z_]{1,30}", unknown[0]) and not re.search(r"(?i)password|pwd|secret", place)
        option = f"the option `{unknown[0]}`, which" if is_word else "an option that"
        raise InputError(f"The source's URL has {option} is not `{_SCHEMAS}`, `{_ROW_SECURITY}` or one of libpq's.")
    if url.query.get(_ROW_SECURITY, "accept") != "accept":
        raise InputError(f"In the source's URL, `{_ROW_SECURITY}` can only be `accept`.")
    kept = url.difference_update_query(_SECRETS)
    shown = URL.create("postgresql", kept.username, None, kept.host, kept.port, kept.database, kept.query)
    located = shown.render_as_string().replace("%2C", ",")
    if re.search(r"(?i)(?:password|pwd)(?:\W|%20)*(?:=|%3D)", located):
        raise InputError(_MALFORMED)
    schemas = ",".join(url.normalized_query.get(_SCHEMAS, ())).split(",")
    named = tuple(filter(None, map(str.strip, schemas)))
    return Address(url.difference_update_query(_OWN), located, named, _ROW_SECURITY in url.query)
