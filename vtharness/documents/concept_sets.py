"""OMOP concept sets as ATLAS gives them out: a table with a row for each concept, or JSON."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vtharness.contracts.base import first_problem
from vtharness.contracts.concepts import Code, Domain
from vtharness.contracts.errors import InputError
from vtharness.contracts.lists import CodeList
from vtharness.documents.code_cells import spaced
from vtharness.documents.code_columns import NO, YES
from vtharness.documents.sheets import Cell

DOMAINS: dict[str, Domain] = {
    "condition": "diagnosis",
    "drug": "drug",
    "procedure": "procedure",
    "measurement": "measurement",
    "visit": "encounter",
}
FLAGS = ("excluded", "descendants", "mapped")
_TITLES = {
    "id": r"(?:omop |standard )*concept ?ids?|omop ?ids?",
    "excluded": r"(?:is ?)?exclu(?:ded?|sion)",
    "descendants": r"(?:includes? ?|incl |with )?descend[ae]nts?(?: included)?",
    "mapped": r"(?:includes? ?|incl |is )?mapped",
    "domain": r"domain(?: ?id)?",
    "set id": r"concept ?set ?id",
    "set": r"(?:concept ?|code ?)?set(?: ?name)?",
    "term": r"concept ?name",
    "name": r"name",
    "bare id": r"id",
}


def columns_of(header: Sequence[str]) -> dict[str, int]:
    """Empty unless one column holds concept ids."""
    found = {
        role: place
        for place, title in reversed(list(enumerate(header)))
        for role, pattern in _TITLES.items()
        if re.fullmatch(pattern, spaced(title))
    }
    if "bare id" in found and "descendants" in found:
        found.setdefault("id", found["bare id"])
    # Beside each concept's own name, "Name" is that of its set.
    if "name" in found and found.keys() & {"term", "set id"}:
        found.setdefault("set", found["name"])
    return found if "id" in found else {}


def read_table(rows: Sequence[Sequence[Cell]], name: str, origin: str) -> list[CodeList]:
    """The first row is the header. `name` is the set's, until a column or a row by itself names another."""
    header, *body = rows
    titles = [cell.text for cell in header]
    columns = columns_of(titles)
    for place, title in enumerate(header):
        marks = {row[place].text.casefold() for row in body if place < len(row)}
        if place not in columns.values() and marks & YES - {"1"} and marks & NO - {""}:
            raise title.fault("its yes and no may choose among the rows. Head it Excluded, Descendants or Mapped.")
    sets: dict[tuple[str, str], tuple[str, list[tuple[Code, str]]]] = {}
    for row in (row for row in body if [cell.text for cell in row] != titles):
        texts = {cell.text for cell in row} - {""}
        cells = {role: row[place] for role, place in columns.items() if place < len(row)}
        if len(texts) == 1 and re.search(r"[^\W\d]{2}", only := min(texts)):
            name = only
        elif texts:
            if len(row) <= max(columns.get(role, 0) for role in ("id", *FLAGS)):
                raise row[0].fault("its row is cut short.")
            name = (cells["set"].text if "set" in cells else "") or name
            if not tidy_name(name):
                raise row[0].fault("nothing names its concept set.")
            number, domain = (cells[role].text if role in cells else "" for role in ("set id", "domain"))
            _, items = sets.setdefault((number, spaced(tidy_name(name))), (name, []))
            items.append((_code(cells), domain))
    return [_as_list(name, items, origin) for name, items in sets.values()]


def _code(cells: dict[str, Cell]) -> Code:
    digits = re.sub(r"(?<=\d)[, ](?=\d{3}\b)|\.0$", "", cells["id"].text)
    if not re.fullmatch(r"[1-9][0-9]{0,9}", digits) or cells["id"].is_struck:
        raise cells["id"].fault("a concept id is a whole number, and is not struck out.")
    said = {role: cells[role].text.casefold() for role in FLAGS if role in cells}
    if unclear := [role for role, text in said.items() if text not in YES | NO]:
        raise cells[unclear[0]].fault(f"{unclear[0].capitalize()} is YES or NO.")
    # ATLAS's list of included concepts has every descendant already.
    descends = said["descendants"] in YES if "descendants" in said else "set id" not in cells
    return Code(
        system="OMOP",
        code=digits,
        excluded=said.get("excluded") in YES,
        without_descendants=not descends,
        mapped=said.get("mapped") in YES,
    )


def _as_list(written: str, items: Sequence[tuple[Code, str]], origin: str) -> CodeList:
    name = tidy_name(written)
    domains = {DOMAINS.get(spaced(domain)) for code, domain in items if not code.excluded}
    if not domains:
        raise InputError(f'The concept set "{name}" in {origin} includes no concept.')
    codes = tuple(sorted(dict.fromkeys(code for code, _ in items), key=lambda code: code.excluded))
    domain, tag = domains.pop() if len(domains) == 1 else None, re.match(r"\s*\[([^\]]*)\]", written)
    return CodeList(name=name, codes=codes, domain=domain, tag=tag[1] if tag else "", origin=origin)


def tidy_name(name: str) -> str:
    """Without a study's tag, as in "[LEGEND] Stroke", or a label, as in "Concept set 3: Stroke"."""
    name = re.sub(
        r"(?i)^\s*(?:\[[^\]]*\]\s*(?=\w)|concept ?set(?: #?\d+)?\s*[:.–-]\s*(?=\S))", "", normalize("NFKC", name)
    )
    return " ".join(name.replace("_", " ").split()).strip(" .:")


class _Concept(BaseModel):
    id: int = Field(alias="CONCEPT_ID", ge=0)
    domain: str | None = Field(default=None, alias="DOMAIN_ID")


class _Item(BaseModel):
    model_config = ConfigDict(extra="forbid")

    concept: _Concept
    excluded: bool | None = Field(default=None, alias="isExcluded")
    descendants: bool | None = Field(default=None, alias="includeDescendants")
    mapped: bool | None = Field(default=None, alias="includeMapped")

    @property
    def code(self) -> Code:
        return Code(
            system="OMOP",
            code=str(self.concept.id),
            excluded=bool(self.excluded),
            without_descendants=not self.descendants,
            mapped=bool(self.mapped),
        )


class Expression(BaseModel):
    items: list[_Item]

    @property
    def codes(self) -> tuple[Code, ...]:
        return tuple(dict.fromkeys(item.code for item in self.items))


def parsed(text: str, origin: str) -> Any:
    """Without WebAPI's wrapper, whose `expression` may be JSON in a string, but with its name."""
    try:
        found = json.loads(text)
        if isinstance(found, dict) and isinstance(inner := found.get("expression"), str | dict):
            inner = json.loads(inner) if isinstance(inner, str) else inner
            return {**inner, "name": found.get("name")} if isinstance(inner, dict) else inner
        return found
    except json.JSONDecodeError as error:
        raise InputError(
            f"{origin} is not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{origin} is nested too deeply, or holds a number that is too long.") from None


def read_json(text: str, name: str, origin: str) -> list[CodeList]:
    """One set, a list of named sets, or those of a cohort definition."""
    found = parsed(text, origin)
    sets: Iterable[Any] = found.get("ConceptSets", [found]) if isinstance(found, dict) else found
    if not isinstance(sets, list) or not all(
        isinstance(one, dict) and {"items", "expression"} & set(one) for one in sets
    ):
        raise InputError(f'{origin} is no ATLAS concept set: it has no "items". Export the set as JSON again.')
    lists = []
    for one in sets:
        written = str(one.get("name") or name)
        own = tidy_name(written)
        try:
            items = Expression.model_validate(one.get("expression", one)).items
        except ValidationError as error:
            raise InputError(f'The concept set "{own}" in {origin} is not valid: {first_problem(error)}.') from None
        if not own:
            raise InputError(f"Nothing names the concept set in {origin}. Rename the file.")
        lists.append(_as_list(written, [(item.code, item.concept.domain or "") for item in items], origin))
    return lists
