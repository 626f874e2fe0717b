"""Medplum's FHIR router on loopback, and a front for it that injects faults."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from fhir_server.front import Front
from vtharness.fhir.client import Client
from vtharness.fhir.elements import chunks, reference_to
from vtharness.fhir.seeding import TYPES

HERE = Path(__file__).parent


@contextmanager
def started() -> Iterator[str]:
    # Each tool call searches every listed type, and R4 has six times as many.
    listed = os.environ | {"LISTED_TYPES": " ".join([*TYPES, "Medication", "Claim"])}
    with subprocess.Popen(["node", HERE / "server.js"], env=listed, stdout=subprocess.PIPE, text=True) as node:
        try:
            url = node.stdout.readline().strip()
            assert url, "the FHIR server did not start"
            yield url
        finally:
            node.terminate()


def seed(client: Client, resources: list[dict]) -> None:
    """Under their own ids. Medplum takes 50 updates in a transaction."""
    for some in chunks(resources, 50):
        client.transact([{"resource": one, "request": {"method": "PUT", "url": reference_to(one)}} for one in some])


@pytest.fixture(scope="session")
def medplum_url() -> Iterator[str]:
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    if not (HERE / "node_modules/@medplum/fhir-router").is_dir():
        pytest.skip("Medplum's router is not installed: run `make fhir-server`")
    with started() as url:
        yield url


@pytest.fixture
def medplum(medplum_url: str) -> Iterator[Client]:
    """A client of the emptied server, past any front."""
    with Client(medplum_url) as client:
        client.request("POST", "/reset")
        yield client


@pytest.fixture
def front(medplum: Client) -> Iterator[Front]:
    with Front(medplum.url) as one:
        yield one
