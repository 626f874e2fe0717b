"""Reads a protocol file as text."""

from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from vtharness.contracts import limits
from vtharness.contracts.errors import InputError

_CONTRACT_SUFFIXES = (".yaml", ".yml", ".json")
_UNREAD_SUFFIXES = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html", ".htm", ".xlsx")


@dataclass(frozen=True)
class Document:
    text: str
    is_contract: bool = False


def read_document(path: Path) -> Document:
    if not path.is_file():
        raise InputError(f"The protocol {path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        raise InputError(f"{path} is a {path.suffix} file. Save the protocol as Markdown or plain text.")
    limits.refuse_past(limits.PROTOCOL_BYTES, path.stat().st_size, f"Bytes in {path}", "Keep only the design.")
    text = read_text(path)
    if not text.strip():
        raise InputError(f"The protocol {path} is empty.")
    return Document(text, path.suffix.lower() in _CONTRACT_SUFFIXES)


def read_text(path: Path) -> str:
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not text. Save it as plain text, in UTF-8.")
    return "\n".join(str(decoded).splitlines())
