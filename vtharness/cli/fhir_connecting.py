"""How each FHIR command reaches its server. Imports are late, so that `--help` need not load an HTTP client."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from vtharness.contracts.errors import VtharnessError

if TYPE_CHECKING:
    from vtharness.fhir.client import Client
    from vtharness.fhir.seeding import SeededServer

TOKEN_HELP = "holds a bearer token (default: $VTHARNESS_FHIR_TOKEN)"


@contextmanager
def connected(url: str, token_file: str | None, progress: Callable[[str], None] = lambda _: None) -> Iterator["Client"]:
    from vtharness.fhir.addresses import read_token
    from vtharness.fhir.client import Client

    try:
        with Client(url, read_token(token_file), progress=progress) as client:
            yield client
    except KeyboardInterrupt:
        raise VtharnessError("Stopped. Run the command again to carry on.") from None


@contextmanager
def seeded(url: str, token_file: str | None) -> Iterator["SeededServer"]:
    from vtharness.fhir.seeding import SeededServer

    with connected(url, token_file) as client:
        yield SeededServer(client)
