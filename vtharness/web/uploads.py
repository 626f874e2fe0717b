"""Keeps what a browser sends inside its study, where `status` and later runs find it again."""

import re
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from vtharness.contracts.errors import InputError

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Upload:
    name: str
    content: BinaryIO


@dataclass(frozen=True)
class Kept:
    folder: Path
    protocol: Path | None
    codes: tuple[Path, ...]

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            self.folder.parent.rmdir()


def keep(study: Path, protocol: Upload | None, codes: Sequence[Upload] = ()) -> Kept:
    """In a folder of their own, so that no upload replaces one that an earlier revision was run with."""
    folder = study / "uploads" / secrets.token_hex(6)
    if len({plain_name(one.name).casefold() for one in codes}) < len(codes):
        raise InputError("Two of the code lists have the same file name. Rename one.")
    try:
        lists = tuple(_saved(one, folder / "codes") for one in codes)
        return Kept(folder, _saved(protocol, folder) if protocol else None, lists)
    except OSError as error:
        Kept(folder, None, ()).discard()
        raise InputError(f"The upload could not be kept: {error.strerror}.") from error


def _saved(upload: Upload, folder: Path) -> Path:
    path = folder / plain_name(upload.name)
    folder.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        shutil.copyfileobj(upload.content, file)
    return path


def plain_name(name: str) -> str:
    """A file's name can name a code list, so as much of it stays as is harmless."""
    last = re.sub(r"[^\w .,()'+&-]", "_", re.split(r"[/\\]", name)[-1])
    name = last.encode()[-_LONGEST_NAME:].decode(errors="ignore").strip(". ") or "upload"
    return name if Path(name).suffix else f"{name}.txt"
