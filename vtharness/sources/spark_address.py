"""How a user names a Spark source: an address or a live session, with the databases that are meant."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from vtharness.contracts.errors import InputError

SESSION = "spark-session://"

_ADDRESS = re.compile(r"(?i:sc)://(?P<host>[\w.-]+|\[[0-9A-Fa-f:]+\])(?::(?P<port>\d{1,5}))?/?(?P<options>;.*)?")
# Spark sends any option that it does not know as a header, which may be a secret.
_REMEMBERED = ("use_ssl", "user_id")
_FORM = "sc://HOST:PORT/;databases=ONE,OTHER"


@dataclass(frozen=True)
class Address:
    databases: tuple[str, ...]
    server: str = ""
    """Empty for a session."""
    options: dict[str, str] = field(default_factory=dict, repr=False)
    session: object = field(default=None, repr=False)

    @property
    def url(self) -> str:
        """For pyspark."""
        return f"sc://{self.server}/" + "".join(f";{key}={value}" for key, value in self.options.items())

    @property
    def located(self) -> str:
        databases = ",".join(quote(name, safe="") for name in self.databases)
        if not self.server:
            return SESSION + databases
        kept = {key: self.options.get(key) for key in _REMEMBERED} | {"databases": databases}
        return f"sc://{self.server}/" + "".join(f";{key}={value}" for key, value in kept.items() if value)


def parse(source: object) -> Address:
    """No error repeats the address, which may hold a token."""
    if isinstance(source, tuple):
        if len(source) != 2 or not isinstance(source[1], str | list | tuple):
            raise InputError('Name a session\'s databases like this: source=(session, ["ehr", "vocabulary"]).')
        return Address(_checked([source[1]] if isinstance(source[1], str) else list(source[1])), session=source[0])
    if not isinstance(source, str):
        return Address((), session=source)
    if source.startswith(SESSION):
        return Address(tuple(unquote(name) for name in source.removeprefix(SESSION).split(",") if name))
    found = _ADDRESS.fullmatch(source)
    pairs = [pair.partition("=") for pair in (found["options"] or "").split(";") if pair] if found else []
    if not found or not all(key and sign for key, sign, _ in pairs) or int(found["port"] or 0) > 65535:
        raise InputError(f"The Spark address is not of the form {_FORM}.")
    options = {key: value.replace("=", "%3D") for key, _, value in pairs}
    if misspelt := next((key for key in options if re.fullmatch("(?i)database|schemas?|db|catalog", key)), None):
        raise InputError(f"A Spark address has no option {misspelt}. Write {_FORM}.")
    listed = options.pop("databases", None)
    databases = () if listed is None else _checked([unquote(name).strip() for name in listed.split(",")])
    return Address(databases, f"{found['host'].lower()}:{found['port'] or 15002}", options)


def _checked(databases: list[str]) -> tuple[str, ...]:
    if not databases or not all(isinstance(one, str) and re.fullmatch(r"[^.]+(\.[^.]+)?", one) for one in databases):
        raise InputError("Each Spark database must be named as DATABASE or CATALOG.DATABASE.")
    return tuple(sorted(set(databases)))
