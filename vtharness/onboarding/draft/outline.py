"""The profile with only listed words for its cells. A pack keeps it, so that an answer need not profile again."""

import os
import re
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from vtharness.catalog.columns import BOUNDED
from vtharness.catalog.profiling import profile
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.profile import ColumnProfile, Profile, Value
from vtharness.knowledge.packs import Library
from vtharness.knowledge.terminology import Terminology, words_of
from vtharness.onboarding.draft.ingredients import Ingredients
from vtharness.onboarding.draft.source import PREFIX
from vtharness.onboarding.draft.words import is_vocabulary, name_tags, squeezed, value_tags
from vtharness.sources.engine import Engine

NAME = ".profile.json"
_WITHHELD = "[unlisted]"


class _Kept(Contract):
    source: str
    """A hash of its tables' fingerprints."""
    profile: Profile


def recalled(folder: Path, engine: Engine) -> Profile | None:
    """None if the source has changed since, or the file is gone or damaged."""
    try:
        kept = _Kept.model_validate_json((folder / NAME).read_bytes())
    except (OSError, ValidationError):
        return None
    return kept.profile if kept.source == _state(engine, kept.profile) else None


def keep(folder: Path, engine: Engine, outline: Profile) -> None:
    """Only its owner may read it, since its counts are exact."""
    with open(folder / NAME, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(_Kept(source=_state(engine, outline), profile=outline).model_dump_json(exclude_defaults=True))


def _state(engine: Engine, outline: Profile) -> str:
    tables = {table.name: [(one.name, one.type, one.comment) for one in table.columns] for table in engine.catalog()}
    return digest(
        version("vtharness"), tables, [engine.fingerprint(one.name) for one in outline.tables if one.name in tables]
    )


def outlined(engine: Engine, library: Library, terms: Terminology, known: Ingredients) -> Profile:
    exact = profile(engine, library)
    names = {squeezed(column.name).removesuffix("id") for table in exact.tables for column in table.columns}

    def column(one: ColumnProfile) -> ColumnProfile:
        values = () if one.numbers and one.distinct > 2 else one.values
        signs = (_signs(each.text, one.personal, known, terms, names) for each in values)
        changes: dict[str, object] = {
            "values": tuple(Value(text=text, rows=each.rows) for text, each in zip(signs, values, strict=True)),
            "exceptions": tuple(each for each in one.exceptions if BOUNDED.fullmatch(each.text)),
        }
        if numbers := one.numbers:
            rough = {end: float(f"{n:.2g}") for end in ("low", "median", "high") if (n := getattr(numbers, end))}
            changes["numbers"] = numbers.model_copy(update=rough)
        return one.model_copy(update=changes)

    tables = (one.model_copy(update={"columns": tuple(map(column, one.columns))}) for one in exact.tables)
    return exact.model_copy(update={"tables": tuple(tables)})


def _signs(cell: str, is_personal: bool, known: Ingredients, terms: Terminology, names: Collection[str]) -> str:
    """All that a draft reads in a frequent value: its lexicon's words, a unit, a column's name, a drug or a prefix."""
    is_listed = is_vocabulary(cell) and (value_tags(cell) or name_tags(cell))
    if not is_personal and (is_listed or terms.unit(cell) or squeezed(cell) in names):
        return cell
    if prefix := re.match(PREFIX, cell):
        return f"{prefix[1] if is_vocabulary(prefix[1].rstrip('0123456789')) else 'code'}:{_WITHHELD}"
    words = [word for word in words_of(cell) if len(word) > 2 and value_tags(word) and not is_personal]
    return " ".join([*sorted(known.of(cell)), *words, _WITHHELD])
