"""Finds the files of a FHIR export by their content, and the line that an error is about."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

from vtharness.contracts.errors import InputError
from vtharness.sources.files import is_table_file

UNFINISHED_PULL = ".pull-unfinished"

_JSON_NAME = re.compile(r"(?i)\.(nd)?jsonl?(\.gz)?$")
_HEAD = 1 << 16


@dataclass(frozen=True)
class JsonFile:
    path: Path
    is_gzipped: bool
    encoding: str
    layout: Literal["newline_delimited", "unstructured", "array"]
    """In DuckDB's words."""
    first_type: str | None
    """Of the resource on its first line, if that line is one."""

    def text(self) -> Iterator[str]:
        with _opened(self.path, self.is_gzipped, self.encoding) as file:
            yield from file

    def place_of(self, text: str) -> str:
        """The file, with the first line that has `text` as the value of an id or a full URL."""
        pattern = re.compile(rf'"(id|fullUrl)"\s*:\s*"(urn:uuid:)?{re.escape(text)}"')
        lines = (number for number, line in enumerate(self.text(), 1) if pattern.search(line))
        return f"{self.path} at line {number}" if (number := next(lines, 0)) else str(self.path)

    def values(self) -> Iterator[tuple[int, object]]:
        """Each with the line on which it starts. This is slow, and only for naming a fault."""
        if self.layout == "newline_delimited":
            for number, line in enumerate(self.text(), 1):
                yield from self._values_in(line.rstrip(), number)
        else:
            yield from self._values_in("".join(self.text()).rstrip(), 1)

    def _values_in(self, text: str, line: int) -> Iterator[tuple[int, object]]:
        start = end = 0
        while found := re.compile(r"\S").search(text, end):
            line, start = line + text.count("\n", start, found.start()), found.start()
            try:
                value, end = json.JSONDecoder().raw_decode(text, start)
                if self.layout == "newline_delimited" and end < len(text):
                    raise json.JSONDecodeError("", text, end)
            except json.JSONDecodeError as error:
                at = line + text.count("\n", start, error.pos)
                raise InputError(f"{self.path} is not JSON at line {at}: it is cut short or damaged.") from None
            yield from ((line, one) for one in (value if isinstance(value, list) else [value]))


@dataclass(frozen=True)
class Export:
    path: Path
    files: list[JsonFile]
    others: list[Path]
    """The files that are not JSON."""


def is_fhir(path: Path) -> bool:
    """Beside CSV or Parquet tables, only NDJSON of resources makes a folder an export."""
    paths = _paths(path)
    if not any(is_table_file(one) for one in paths):
        return (path / UNFINISHED_PULL).exists() or any(_JSON_NAME.search(one.name) or _sniff(one) for one in paths)
    with suppress(InputError):
        lined = (_sniff(one) for one in paths if re.search(r"(?i)\.(ndjson|jsonl)", one.name))
        return any(file and file.first_type for file in lined)
    return False


def find_export(path: Path) -> Export:
    if marker := next(path.rglob(UNFINISHED_PULL), None):
        raise InputError(
            f"{marker.parent} holds an unfinished pull, so some records are missing. Run `vtharness fhir pull` again "
            "to finish it."
        )
    sniffed = {one: _sniff(one) for one in _paths(path)}
    others = [one for one, file in sniffed.items() if not file and one.stat().st_size]
    return Export(path, [file for file in sniffed.values() if file], others)


def _paths(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else []
    return [
        one
        for one in sorted(path.rglob("*"))
        if one.is_file() and not any(part.startswith((".", "__MACOSX")) for part in one.relative_to(path).parts)
    ]


def _sniff(path: Path) -> JsonFile | None:
    """None for a file that is empty, or is neither JSON nor named so."""
    is_named = _JSON_NAME.search(path.name)
    try:
        with _reading(path), path.open("rb") as raw:
            is_gzipped = raw.read(2) == b"\x1f\x8b"
            raw.seek(0)
            start = (gzip.GzipFile(fileobj=raw) if is_gzipped else raw).read(_HEAD)
    except InputError:
        if is_named:
            raise
        return None
    encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    head = start.decode(encoding, "ignore").lstrip()
    if not re.match(r'(\[\s*)?\{\s*["}]', head):
        if is_named and head.strip("[] \t\r\n"):
            raise InputError(f"{path} is not JSON at line 1. Export FHIR as NDJSON or JSON Bundles, in UTF-8.")
        return None
    with suppress(ValueError):
        if isinstance(first := json.loads(head.partition("\n")[0]), dict):
            return JsonFile(path, is_gzipped, encoding, "newline_delimited", str(first.get("resourceType", "")) or None)
    return JsonFile(path, is_gzipped, encoding, "array" if head[0] == "[" else "unstructured", None)


@contextmanager
def _opened(path: Path, is_gzipped: bool, encoding: str) -> Iterator[TextIO]:
    with _reading(path), gzip.GzipFile(path) if is_gzipped else path.open("rb") as raw:
        yield io.TextIOWrapper(raw, encoding)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text, which FHIR requires. Export it again.") from None
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path} cannot be read: it is damaged, cut short or not open to this account.") from None
