"""Reads a protocol file as text."""

from dataclasses import dataclass
from pathlib import Path

from ftfy import guess_bytes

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
    try:
        text, _ = guess_bytes(path.read_bytes())
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not text. Save it as plain text, in UTF-8.")
    return "\n".join(text.removeprefix("\ufeff").splitlines())
