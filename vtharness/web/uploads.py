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
    protocol: Path
    codes: tuple[Path, ...]

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            self.folder.parent.rmdir()


def keep(study: Path, protocol: Upload, codes: Sequence[Upload] = ()) -> Kept:
    """In a folder of their own, so that no upload replaces one that an earlier revision was run with."""
    folder = study / "uploads" / secrets.token_hex(6)
    lists = tuple(folder / "codes" / plain_name(one.name) for one in codes)
    if len({path.name.casefold() for path in lists}) < len(lists):
        raise InputError("Two of the code lists have the same file name. Rename one.")
    name = plain_name(protocol.name)
    kept = Kept(folder, folder / (name if Path(name).suffix else f"{name}.txt"), lists)
    for upload, path in zip((protocol, *codes), (kept.protocol, *lists), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            shutil.copyfileobj(upload.content, file)
    return kept


def plain_name(name: str) -> str:
    """A file's name can name a code list, so as much of it stays as is harmless."""
    last = re.sub(r"[^\w .,()'+&-]", "_", re.split(r"[/\\]", name)[-1])
    return last.encode()[-_LONGEST_NAME:].decode(errors="ignore").strip(". ") or "upload"
