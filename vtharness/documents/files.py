"""Reads a protocol file, in any of its formats, as text."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from vtharness.contracts import limits, yaml_text
from vtharness.contracts.decoding import decoded
from vtharness.contracts.errors import InputError
from vtharness.contracts.protocol import Protocol

T = TypeVar("T")

_CONTRACT_SUFFIXES = (".yaml", ".yml", ".json")
_WEB_SUFFIXES = (".html", ".htm", ".xhtml")
_UNREAD_SUFFIXES = (".doc", ".docm", ".odt", ".rtf", ".pages", ".xlsx", ".pptx", ".mht", ".xml", ".tex")
_SIGNATURES = {".pdf": b"%PDF-", ".docx": b"PK\x03\x04"}
_OLD_OR_LOCKED_WORD = b"\xd0\xcf\x11\xe0"
_ADVICE = "Keep only the design."


@dataclass(frozen=True)
class Document:
    text: str
    is_contract: bool = False


def read_document(path: Path) -> Document:
    content, suffix = _content(path), path.suffix.lower()
    _check_format(path, content)
    if suffix == ".json":
        document = _json(path, _decoded(path, content))
    elif suffix in (*_SIGNATURES, *_WEB_SUFFIXES):
        document = Document(_converted(path, content))
    else:
        limits.refuse_past(limits.PROTOCOL_BYTES, len(content), f"Bytes in {path}", _ADVICE)
        document = Document(_plain(path, _decoded(path, content)), suffix in _CONTRACT_SUFFIXES)
    limits.refuse_past(
        limits.PROTOCOL_BYTES, len(document.text.encode(errors="replace")), f"Bytes of text in {path}", _ADVICE
    )
    if not document.is_contract:
        lines = sum(bool(line.strip()) for line in document.text.split("\n"))
        limits.refuse_past(limits.PROTOCOL_LINES, lines, f"Lines of text in {path}", _ADVICE)
    if not document.text.strip():
        raise InputError(f"The protocol {path} is empty.")
    if not re.search(r"\w", document.text):
        raise InputError(f"{path} has no text, only pictures or signs. Use a copy whose text can be selected.")
    return document


def imported(arms: Sequence[Path], outcomes: Sequence[Path] = ()) -> Protocol:
    """From ATLAS cohort definitions."""
    from vtharness.documents.circe.importing import protocol_of

    return protocol_of(*([(path, _decoded(path, _content(path))) for path in paths] for paths in (arms, outcomes)))


def file_hash(path: Path) -> str:
    """Tells that a file is unchanged, without the work of converting it."""
    return hashlib.sha256(_content(path)).hexdigest()[:24]


def read_text(path: Path) -> str:
    return _decoded(path, path.read_bytes())


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"The protocol {path} {'is not a file' if path.exists() else 'does not exist'}.")
    limits.refuse_past(limits.DOCUMENT_BYTES, path.stat().st_size, f"Bytes in {path}", _ADVICE)
    return path.read_bytes()


def _check_format(path: Path, content: bytes) -> None:
    suffix = path.suffix.lower()
    if not content:
        raise InputError(f"The protocol {path} is empty.")
    if suffix in _UNREAD_SUFFIXES or content.startswith(b"{\\rtf"):
        kind = suffix if suffix in _UNREAD_SUFFIXES else ".rtf"
        raise InputError(f"{path} is a {kind} file. Save the protocol as .docx, PDF, HTML or plain text.")
    if content.startswith(_OLD_OR_LOCKED_WORD):
        raise InputError(f"{path} has a password, or is in an old Word format. Save it as .docx, without a password.")
    for kind, signature in _SIGNATURES.items():
        if content.startswith(signature) and suffix != kind:
            raise InputError(f"{path} looks like a {kind} file. Give it that ending.")
    if _SIGNATURES.get(suffix, b"") not in content[:1024]:
        raise InputError(f"{path} is not a {suffix} file. Give it the ending of its real format.")


def _decoded(path: Path, content: bytes) -> str:
    try:
        text = decoded(content)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not text. Save it as plain text, in UTF-8.")
    return "\n".join(text.removeprefix("\ufeff").splitlines())


def _plain(path: Path, text: str) -> str:
    if re.match(r"(?i)\s*<(?:!doctype html|html)", text):
        raise InputError(f"{path} looks like an .html file. Give it that ending.")
    if re.match(r'\s*[{\[][\s\S]{0,200}"protocolSection"', text):
        raise InputError(f"{path} looks like a registry record. Give it the ending .json.")
    if re.match(r'\s*\{[\s\S]*"PrimaryCriteria\\?"', text) and path.suffix.lower() not in _CONTRACT_SUFFIXES:
        raise InputError(f"{path} looks like an ATLAS cohort definition. Give it the ending .json.")
    if path.suffix.lower() in (".rmd", ".qmd"):
        from vtharness.documents.rmarkdown import read_rmarkdown

        return read_rmarkdown(text)
    return text


def _json(path: Path, text: str) -> Document:
    if "PrimaryCriteria" in text and not re.match(r'\s*\{[\s\S]*"time_zero"\s*:', text):
        return Document(yaml_text.dump(imported([path])), is_contract=True)
    if '"protocolSection"' not in text:
        return Document(text, is_contract=True)
    from vtharness.documents.registry import read_record, records_in

    records = records_in(unless_damaged(path, lambda: json.loads(text)))
    return Document(read_record(records, str(path))) if records else Document(text, is_contract=True)


def _converted(path: Path, content: bytes) -> str:
    from vtharness.documents.markup import markdown

    if path.suffix.lower() == ".pdf":
        from vtharness.documents.pdf import read_pdf

        return markdown(unless_damaged(path, lambda: read_pdf(content, str(path))))
    if path.suffix.lower() == ".docx":
        from vtharness.documents.word import read_word

        return markdown(unless_damaged(path, lambda: read_word(content, str(path))))
    from vtharness.documents.web import read_web

    text = re.sub(r"data:[\w/+.-]+;[\w=;-]*,[\w+/=%]+", "", _decoded(path, content))
    limits.refuse_past(limits.MARKUP_BYTES, len(text), f"Bytes of markup in {path}", _ADVICE)
    return markdown(unless_damaged(path, lambda: read_web(text)))


def unless_damaged(path: Path, read: Callable[[], T]) -> T:
    try:
        return read()
    except (InputError, ImportError):
        raise
    # On a damaged file, these libraries raise errors of nearly every type.
    except Exception as error:
        cause = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{path} is damaged{cause}, or is not a {path.suffix} file. Save it again.") from error
