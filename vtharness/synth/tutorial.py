"""The tutorial's files: a protocol, and the simulated claims to run it on."""

from importlib.resources import files
from pathlib import Path

from vtharness.contracts.errors import InputError
from vtharness.synth.claims import write_claims


def write_tutorial(folder: Path) -> tuple[Path, Path]:
    """Returns the protocol and the source."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Choose a new or empty folder.")
    protocol, source = folder / "protocol.md", folder / "claims"
    write_claims(source)
    protocol.write_bytes((files("vtharness.protocols") / "tutorial.md").read_bytes())
    return protocol, source
