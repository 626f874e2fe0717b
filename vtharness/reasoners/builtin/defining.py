"""Finds a document's definitions: in a section or table of them, and in prose."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from vtharness.contracts import code_words
from vtharness.contracts.errors import InputError
from vtharness.contracts.regex import Regex
from vtharness.documents import concept_sets
from vtharness.documents.blocks import Table, Text, plain_cell, sentences
from vtharness.documents.code_cells import systems_in
from vtharness.documents.sheets import Cell
from vtharness.reasoners.builtin import arms
from vtharness.reasoners.builtin.found import Found
from vtharness.reasoners.builtin.glossary import STUDY_DRUGS, is_a_set, mentions, split_definition
from vtharness.reasoners.builtin.lines import Words
from vtharness.reasoners.builtin.titles import CRITERIA, topic_of_label

_SYSTEM = Regex(r"(?i)(?:cod(?:e|ing) )?(?:system|vocabulary|terminology)|code type")
_CODES = Regex(r"(?i)(?:concept )?code(?:s|\(s\))?")
_NAMING = Regex(r"(?i)name|condition|variable|list|phenotype|outcome")
_REMARK = Regex(r"(?i)description|(?:code|concept) (?:name|description)|term|source|reference|no\.?|#")
_PLAIN = Regex(r"(?i)(?:operational )?definitions?|meaning|description|(?:ingredient|drug|code)s?|code ?list|")
_OF_THE_DESIGN = Regex(r"(?i)period|window|baseline|\busers?\b|\buse\b|initiat|look.?back|exposure|exposed")
_DESIGN_WORDS = frozenset(("WASHOUT", "STUDY_DRUG", "FRAME", "MUST", "OBSERVATION", "DATE", "ENROLMENT"))
_UNUSED = (
    "No criterion, arm or outcome uses this name, so the definition has no effect. If it is a rule of the study, "
    "write it under that part's heading. Otherwise set it aside."
)


def is_definition(text: str, in_prose_only: bool = False) -> bool:
    """ "Index date: ..." and "Comparator: ..." define parts of the study, wherever they stand."""
    found = split_definition(text, in_prose_only)
    name = found[0][0] if found else ""
    is_a_part = topic_of_label(name) or arms.ROLE.fullmatch(name) or arms.is_labelled_as_one(f"{name}:")
    is_a_remark = re.fullmatch(r"(?i)except\w*(?: for)?|excluding|but not|notes?|nb|source|it|this|they|these", name)
    return bool(found and not is_a_remark and (not is_a_part or STUDY_DRUGS.match(name.lower())))


def items_of(block: Text | Table, name: str, take_items: Callable[[], list[Text]]) -> list[Text]:
    """One for each definition in the block. `name` is a subheading's, and `take_items` gives the list that follows."""
    if isinstance(block, Table):
        return _concept_sets(block, name) if is_concept_set(block) else _rows(block, name)
    if name and not mentions(block.text[: len(name) + 4], name):
        return [Text(f"{name}:", children=[block, *take_items()])]
    texts: list[str] = []
    for sentence in sentences(block.text):
        if texts and not is_definition(f"{sentence} x", in_prose_only=True):
            sentence = f"{texts.pop()} {sentence}"
        texts.append(sentence)
    *before, last = texts
    is_a_lead_in = re.search(r"(?i)following|as follows|below", last.partition(" defined as ")[0])
    is_open = last.endswith(":") and not block.marker and not is_a_lead_in and is_definition(f"{last} x")
    return [*map(Text, before), replace(block, text=last, children=block.children or (take_items() if is_open else []))]


def is_concept_set(table: Table) -> bool:
    return bool(concept_sets.columns_of([plain_cell(cell) for cell in table.rows[0]]))


def _concept_sets(table: Table, name: str) -> list[Text]:
    """A table that cannot be read defines its name as the reason why, so that whatever uses it is asked about."""
    rows = [
        [Cell(" ".join(plain_cell(cell).split()), f"row {place}") for cell in row]
        for place, row in enumerate(table.rows)
    ]
    try:
        sets = concept_sets.read_table(rows, name, "the protocol")
    except InputError as error:
        return [Text(f"{_as_a_name(concept_sets.tidy_name(name))}: a concept set that cannot be read ({error})", "-")]
    words = {domain: f"OMOP {word} concepts " for word, domain in concept_sets.DOMAINS.items()}
    texts = [code_words.codes(one.codes).replace("OMOP ", words.get(one.domain or "coded", "OMOP "), 1) for one in sets]
    names = [f"[{one.tag}] " * bool(one.tag) + _as_a_name(one.name) for one in sets]
    return [Text(f"{name}: {text}", "-") for name, text in zip(names, texts, strict=True)]


def _as_a_name(name: str) -> str:
    """Only an abbreviation stays in brackets."""
    found = re.fullmatch(r"(.*?)( \([A-Z][A-Z\d]{1,7}s?\))?", name)
    assert found
    return " ".join(re.sub(r"[^\w' /,+-]", " ", found[1]).split()) + (found[2] or "")


def _rows(table: Table, name: str) -> list[Text]:
    """One item for each name. `name` is the heading's, for a table that lists only codes."""
    header, *rows = [[plain_cell(cell.strip().replace("\n", "; ")) for cell in row] for row in table.rows]
    if any(re.search(r"\d{3}|[A-Z]\d\d\b|[<>≤≥]| or ", cell) for cell in header):
        header, rows = [""] * len(header), [header, *rows]
    coded = [place for place, title in enumerate(header) if systems_in(title) or _CODES.fullmatch(title)]
    systems = [place for place, title in enumerate(header) if _SYSTEM.fullmatch(title)]
    free = [place for place in range(len(header)) if place not in coded + systems]
    free = [one for one in free if one < min(coded, default=1 + one) or _NAMING.search(header[one])]
    naming = next((one for one in free if not (name and coded and _REMARK.fullmatch(header[one]))), None)
    if naming is not None and re.fullmatch(r"(?i)no\.?|#", header[naming]) and len(free) > 1:
        naming = free[1]
    meanings: dict[str, list[str]] = {}
    for row in rows:
        name = name if naming is None else row[naming] or name
        for place, (title, cell) in enumerate(zip(header, row, strict=False)):
            is_remark = _REMARK.fullmatch(title) and (any(row[one] for one in coded) or not _PLAIN.fullmatch(title))
            is_remark = is_remark and not re.fullmatch(r"(?i)exclu\w+|omit\w*|not (?:included|used)", cell)
            if place != naming and place not in systems and cell.strip("-–— ") and not is_remark:
                system = " ".join(row[one] for one in systems)
                lead = system if _PLAIN.fullmatch(title) or _CODES.fullmatch(title) else title
                meanings.setdefault(name, []).append(f"{lead} {cell}".strip())
    any_of = "any of " * any(re.fullmatch(r"(?i)ingredients?", title) for title in header)
    return [Text(f"{name}: {any_of}{'; '.join(parts)}", "-") for name, parts in meanings.items()]


def with_definitions_settled(found: Sequence[Found], words: Words) -> list[Found]:
    """Whether a sentence defines a name or states a rule can depend on whether anything uses the name."""
    settled = []
    for one in found:
        is_in_prose = one.route != "definition" and not one.is_item and not one.doubt
        is_kept = STUDY_DRUGS.match(one.text.lower()) or is_a_set(one.text)
        if one.route == "definition" and not is_kept and not _users(one, found):
            is_of_design = _OF_THE_DESIGN.search(one.text.partition(":")[0]) and "CODES" not in _types(one, words)
            if one.spot.parent == "outcome":
                one = replace(one, route="outcome")
            elif one.spot.parent in CRITERIA or is_of_design or _types(one, words) & _DESIGN_WORDS:
                one = replace(one, route="stray", doubt=_UNUSED)
        elif is_in_prose and is_definition(one.text, in_prose_only=True):
            users = _users(one, found)
            if one.route in ("inclusion", "exclusion", "criterion", "outcome"):
                users = [other for other in users if other.route == one.route]
            if users and (one.route != "background" or one.section.topic == "other"):
                one = replace(one, route="definition")
        settled.append(one)
    return settled


def _types(one: Found, words: Words) -> set[str]:
    return {word.type for word in words(one.text)}


def _users(one: Found, found: Sequence[Found]) -> list[Found]:
    names, _ = split_definition(one.text) or ((), "")
    return [
        other
        for other in found
        if other.route not in ("background", "stray") and other is not one
        if any(mentions(other.text, name) for name in names)
        if other.route != "definition" or not other.text.startswith(names)
    ]
