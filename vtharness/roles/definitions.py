"""What the protocol's definitions name. A list of codes or drugs joins the study's lists; the rest stays words."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache, reduce

from vtharness.contracts.concepts import Code
from vtharness.contracts.lists import CodeList
from vtharness.contracts.outline import Entry, Script
from vtharness.contracts.regex import Regex
from vtharness.documents.concept_sets import DOMAINS
from vtharness.knowledge.lists import Names, is_of_the_site, key_of, with_lists
from vtharness.knowledge.packs import Library
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.reasoners.builtin.glossary import STUDY_DRUGS, split_definition, tag_of
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.reasoners.builtin.site_names import read_site_names

IN_THE_PROTOCOL = "the protocol's definitions"
_ANY_OF = Regex(
    r"(?i)(?:(?:any|one|either|at least one)(?: or more)? of(?: the following| these)?(?: \w+(?=:))?|includ(?:es?|ing)"
    r"|either):? "
)
_LEAD_IN = Regex(
    rf"(?i)^(?:{_ANY_OF.pattern.removeprefix('(?i)')})?"
    r"(?:(?:an?|any) )?(?:(?:recorded )?(?:diagnos[ie]s|procedure|record|code)s?(?: codes?)? "
    r"(?:of |with |coded (?:as )?|in )?(?=\(?(?:ICD|SNOMED|CPT)))?"
)
_ALL_OF = Regex(r"(?i)^(?:all of|both(?: of)?)(?: the following| these)?(?: \w+(?=:))?:? ")
_JOINT = Regex(r"(?i)((?:[,;]? (?:and/or|or|and|plus|with|&|\+)[,;]?|[,;]) )(?![^()]*\))")


@dataclass(frozen=True)
class Definition:
    id: str
    names: tuple[str, ...]
    """Its name, then any abbreviation."""
    meaning: str
    tag: str = ""


def definitions_of(script: Script) -> list[Definition]:
    entries = [one for one in script.entries if one.part == "definition" and not one.removed]
    return [found for one in entries if (found := definition_of(one))]


def definition_of(entry: Entry) -> Definition | None:
    found = split_definition(entry.words)
    return Definition(entry.id, *found, tag_of(entry.words)) if found else None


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
    if named := read_site_names(name, one.meaning, origin):
        if not names.fits_unit(named):
            return None
        meant = (names.ingredients(drug) if key_of(drug) in names.drugs else (drug,) for drug in named.drugs)
        return named.model_copy(update={"drugs": tuple(dict.fromkeys(drug for each in meant for drug in each))})
    text = _bare(one)
    if codes := _only_codes(text):
        stated = re.match(r"OMOP (\w+) concept", text)
        return CodeList(name=name, codes=codes, domain=DOMAINS.get(stated[1]) if stated else None, origin=origin)
    if not _is_a_union(one, names):
        return None
    parts: list[CodeList] = []
    for part in _JOINT.split(text)[::2]:
        if key_of(part) in known and key_of(part) != key_of(name):
            listed = known[key_of(part)]
            is_a_drug = listed.domain == "drug" and is_of_the_site(listed)
            drug = names.concepts(listed)[0].name
            parts.append(
                CodeList(name=part, drugs=(drug,)) if is_a_drug and drug not in names.terms.classes else listed
            )
        elif key_of(part) in names.drugs and key_of(part) not in waiting:
            parts.append(CodeList(name=part, drugs=names.ingredients(part)))
        else:
            return None
    codes = tuple(dict.fromkeys(code for part in parts for code in part.codes))
    # What one list leaves out, another may count, so they stay apart.
    if parts[1:] and any(code.excluded for code in codes):
        return None
    domain = parts[0].domain if len({part.domain for part in parts}) == 1 else None
    if not domain and any(map(is_of_the_site, parts)):
        return None
    drugs = tuple(dict.fromkeys(drug for part in parts for drug in part.drugs))
    return None if codes and drugs else CodeList(name=name, codes=codes, drugs=drugs, domain=domain, origin=origin)


def is_loosely_joined(one: Definition, names: Names, defined: Collection[str]) -> bool:
    """Whether it is several names, and does not say if one of them is enough. `defined` are the study's own."""
    parts = _JOINT.split(_bare(one))[::2]
    return all(_is_a_name(part, names, defined) for part in parts) and not _is_a_union(one, names)


def as_conjunction(one: Definition, names: Names, defined: Collection[str]) -> str:
    """For "all of" some names or codes, which in a plain series would be read as alternatives. Otherwise empty."""
    text, count = _ALL_OF.subn("", normalised(one.meaning).strip(" .;"))
    parts = re.split(r"(?:,? and)?; (?:and )?", text) if "; " in text else re.split(r",? and |, ", text)
    if not count or not all(_is_a_name(part, names, defined) or _only_codes(part) for part in parts):
        return ""
    *others, last = (f"({part})" if _only_codes(part) else part for part in parts)
    return reduce(lambda rest, part: f"both {part} and {rest if rest == last else f'({rest})'}", reversed(others), last)


def _is_a_name(text: str, names: Names, defined: Collection[str]) -> bool:
    key = key_of(re.sub(r" \(.*\)$", "", text))
    return key in defined or key in names.drugs or key in names.conditions


def _bare(one: Definition) -> str:
    return _LEAD_IN.sub("", normalised(one.meaning)).strip(" .;")


def _is_a_union(one: Definition, names: Names) -> bool:
    """ "Triple therapy: aspirin, clopidogrel, warfarin" is not, and its shape is that of a list that is."""
    pieces = _JOINT.split(_bare(one))
    parts, joints = pieces[::2], [joint.strip(",; ").lower().removeprefix("and/") for joint in pieces[1::2]]
    if not joints or ("or" in joints and set(joints) <= {"", "or"}):
        return True
    # In "any of: A; B and C", the last two are a pair.
    ends_in_a_pair = pieces[-2] == " and " and "; " in pieces
    if any(joints[:-1]) or joints[-1] not in ("", "and") or ends_in_a_pair:
        return False
    name = key_of(one.names[0])
    members = set(names.terms.ingredients(names.drugs.get(name, "")))
    are_members = all(key_of(part) in names.drugs and set(names.ingredients(part)) <= members for part in parts)
    return bool(_ANY_OF.match(one.meaning) or STUDY_DRUGS.fullmatch(name) or are_members)


@lru_cache(maxsize=1024)
def _only_codes(text: str) -> tuple[Code, ...]:
    text = re.sub(r"^\((.*)\)$", r"\1", text)
    found = read_codes(text, 0)
    codes = found[0] if found and found[1] == len(text) else ()
    # Without its dot, an ICD-9 code may be a procedure's, which only the grammar can tell from the name.
    is_unsure = all(one.system == "ICD9CM" for one in codes) and any(re.fullmatch(r"\d{4}", one.code) for one in codes)
    return () if is_unsure else codes
