"""What the protocol's definitions name. A list of codes or drugs joins the study's lists; the rest stays words."""

import re
from dataclasses import dataclass
from functools import lru_cache

from vtharness.contracts.concepts import Code
from vtharness.contracts.lists import CodeList
from vtharness.contracts.outline import Entry, Script
from vtharness.knowledge.lists import Names, key_of, with_lists
from vtharness.knowledge.packs import Library
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.reasoners.builtin.glossary import split_definition
from vtharness.reasoners.builtin.lexer import normalised

IN_THE_PROTOCOL = "the protocol's definitions"
_LEAD_IN = re.compile(
    r"(?i)^(?:(?:any|one|either|at least one)(?: or more)? of(?: the following| these)?(?: \w+(?=:))?:? )?"
    r"(?:(?:an?|any) )?(?:(?:recorded )?(?:diagnos[ie]s|procedure|record|code)s?(?: codes?)? "
    r"(?:of |with |coded (?:as )?|in )?(?=\(?(?:ICD|SNOMED|CPT)))?"
)


@dataclass(frozen=True)
class Definition:
    id: str
    names: tuple[str, ...]
    """Its name, then any abbreviation."""
    meaning: str


def definitions_of(script: Script) -> list[Definition]:
    entries = [one for one in script.entries if one.part == "definition" and not one.removed]
    return [found for one in entries if (found := definition_of(one))]


def definition_of(entry: Entry) -> Definition | None:
    found = split_definition(entry.words)
    return Definition(entry.id, *found) if found else None


def with_definitions(library: Library, script: Script) -> Library:
    """Of two lists of one name the first stands, and a file's comes first. `Glossary` asks about the other."""
    if not (definitions := definitions_of(script)):
        return library
    names = Names(library)
    known = {key_of(one.name): one for one in library.lists}
    firsts = {key_of(name): one for one in reversed(definitions) for name in one.names}
    # A definition may be made of others that come later.
    for _ in range(3):
        for one in definitions:
            for name in one.names:
                if key_of(name) not in known and firsts[key_of(name)] is one:
                    waiting = firsts.keys() - known.keys() - set(map(key_of, one.names))
                    if found := as_list(one, name, names, known, frozenset(waiting)):
                        known[key_of(name)] = found
    return with_lists(library, [one for one in known.values() if one not in library.lists])


def as_list(
    one: Definition, name: str, names: Names, known: dict[str, CodeList], waiting: frozenset[str] = frozenset()
) -> CodeList | None:
    """If it is nothing but codes, drugs or other lists."""
    origin = f"{IN_THE_PROTOCOL} ({one.id})"
    text = _LEAD_IN.sub("", normalised(one.meaning)).strip(" .;")
    if codes := _only_codes(text):
        return CodeList(name=name, codes=codes, origin=origin)
    parts: list[CodeList] = []
    # "Aspirin and clopidogrel" may be a pair that is taken together, unless the name is a plural.
    joins = r"(?:and/or|or|and)" if name.endswith("s") else r"(?:and/or|or)"
    for part in re.split(rf"[,;] (?:{joins} )?| {joins} ", text):
        if key_of(part) in known and key_of(part) != key_of(name):
            parts.append(known[key_of(part)])
        elif key_of(part) in names.drugs and key_of(part) not in waiting:
            parts.append(CodeList(name=part, drugs=names.ingredients(part)))
        else:
            return None
    codes = tuple(dict.fromkeys(code for part in parts for code in part.codes))
    drugs = tuple(dict.fromkeys(drug for part in parts for drug in part.drugs))
    return None if codes and drugs else CodeList(name=name, codes=codes, drugs=drugs, origin=origin)


@lru_cache(maxsize=1024)
def _only_codes(text: str) -> tuple[Code, ...]:
    text = re.sub(r"^\((.*)\)$", r"\1", text)
    found = read_codes(text, 0)
    codes = found[0] if found and found[1] == len(text) else ()
    # Without its dot, an ICD-9 code may be a procedure's, which only the grammar can tell from the name.
    is_unsure = all(one.system == "ICD9CM" for one in codes) and any(re.fullmatch(r"\d{4}", one.code) for one in codes)
    return () if is_unsure else codes
