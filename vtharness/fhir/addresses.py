"""Where a request may go, and where the bearer token comes from."""

import ipaddress
import os
import re
from pathlib import Path

from httpx2 import URL, InvalidURL

from vtharness.contracts.errors import InputError

TOKEN_VARIABLE = "VTHARNESS_FHIR_TOKEN"


def base_address(text: str, has_token: bool) -> URL:
    """No error repeats the address, which may hold a secret."""
    try:
        url = URL(text.rstrip("/") + "/")
    except InvalidURL:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InputError("That is not a FHIR server's address. Give its base, such as https://fhir.example.org/r4.")
    if url.userinfo or url.query or url.fragment:
        raise InputError(
            f"A FHIR server's address takes no user, password, query or fragment. Put a token in {TOKEN_VARIABLE}."
        )
    if has_token and url.scheme == "http" and not _is_loopback(url.host):
        raise InputError(f"The token is not sent to {url.host} over plain http. Use the server's https address.")
    return url


def origin(url: URL) -> str:
    """Scheme, host and port. Unlike the rest of an address, it holds no patient and no signature."""
    return f"{url.scheme}://{url.netloc.decode('ascii')}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_token(file: str | Path | None = None) -> str | None:
    """From the file if one is named, or else from the environment."""
    if not file:
        return os.environ.get(TOKEN_VARIABLE, "").strip() or None
    try:
        token = Path(file).read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        # The name is not repeated, since it may be the token itself, given by mistake.
        raise InputError(f"The token's file could not be read: {error.strerror}.") from None
    if not token:
        raise InputError("The token's file is empty.")
    return token


def check_token(token: str) -> None:
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError('The token must be one word of printable ASCII, without "Bearer" before it.')
