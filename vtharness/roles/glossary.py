"""Brings the study's own lists and definitions to the passages that name them, whoever reads those."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from vtharness.contracts.base import digest, find, rewrite
from vtharness.contracts.concepts import Code, Concept, is_a_set
from vtharness.contracts.lists import MODEL_LABELLED, CodeList
from vtharness.contracts.outline import Entry, Script
from vtharness.contracts.regex import Regex
from vtharness.contracts.rules import Events, Score
from vtharness.documents.concept_sets import DOMAINS
from vtharness.knowledge.lists import Names, has_flags, key_of
from vtharness.knowledge.packs import Library
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.reasoners.builtin.glossary import STUDY_DRUGS, mentions, stands_alone
from vtharness.reasoners.builtin.site_names import HOW_TO_WRITE, is_of_the_site, read_site_names
from vtharness.roles.aliases import Aliases
from vtharness.roles.definitions import (
    IN_THE_PROTOCOL,
    Definition,
    as_conjunction,
    as_list,
    definitions_of,
    is_loosely_joined,
)
from vtharness.roles.loop import Subject

T = TypeVar("T")

# A model is shown this many codes of a list, and its reading is given the rest.
_SHOWN = 12
_DEPTH = 3
_DECISIVE = ("arm", "time_zero", "inclusion", "exclusion", "outcome")
_UNCODED = ("death", "encounter")
_JOINS_CODES = Regex(r"(?i)(?:all|both|(?:at least )?(?:two|three|[2-9])(?: or more)? of)\b.*\d[,;]? (?:and )?ICD")
_OF_A_TABLE = Regex(r"(?i)\b(condition|procedure) occurrences? of ['\"‘“]?$")
_POINTER = Regex(
    r"(?i) ?\((?:see |as |defined |listed |given |in |the |our |per )*"
    r"(?:above|below|definitions?|code ?lists?|(?:appendix|annex|table|section)(?: [\w.]{1,4})?|[\w-]+\.(?:csv|xlsx))\)"
)


class Glossary:
    def __init__(self, library: Library, script: Script) -> None:
        self._library, self._lists = library, {key_of(one.name): one for one in library.lists}
        self._definitions = definitions_of(script)
        self._worded: dict[str, tuple[str, Definition]] = {}
        for one in self._definitions:
            for name in one.names:
                if key_of(name) not in self._lists and not _abbreviates(name, one.meaning):
                    self._worded.setdefault(key_of(name), (name, one))
        self._keys = {*self._lists, *self._worded}
        self._all_names = [*(one.name for one in library.lists), *(name for name, _ in self._worded.values())]

    @cached_property
    def _names(self) -> Names:
        return Names(self._library)

    @cached_property
    def _aliases(self) -> Aliases:
        return Aliases(list(self._lists.values()), self._definitions, self._names)

    def settle_names(self, entries: Sequence[Entry], subject: Subject) -> None:
        """Asks which of the study's lists a similar name means, before any passage is read."""
        if any(map(has_flags, self._lists.values())):
            read = [one for one in entries if one.part in _DECISIVE and not (one.removed or one.given)]
            texts = [self.spelt_out(one.words) for one in read]
            self._aliases.settle(texts, [name for name, _ in self._worded.values()], subject)

    @cached_property
    def _concepts(self) -> dict[str, tuple[Concept, ...]]:
        return {one.name: self._names.concepts(one) for one in self._lists.values()}

    @property
    def has_files(self) -> bool:
        return any(not one.origin.startswith(IN_THE_PROTOCOL) for one in self._lists.values())

    def is_listed(self, name: str) -> bool:
        return key_of(name) in self._lists

    def is_offered_anew(self, concept: Concept, text: str) -> bool:
        """A terminology's list that grows with its use, so that one passage does not settle it for the next."""
        terms = self._names.terms
        return (
            terms.grows(concept.name)
            and _same(concept.codes, terms.suggested_codes(concept.name))
            and not _are_written(concept.codes, text)
        )

    def hashes(self, proposal: object, text: str) -> dict[str, str]:
        lists = {f"the list {one.name}": digest(one.codes, one.drugs) for one in self.own_lists(proposal)}
        return lists | {f"the definition of {one.names[0]}": digest(one.meaning) for one in self.definitions_in(text)}

    def _named_in(self, text: str) -> list[CodeList]:
        return [one for one in self._lists.values() if mentions(text, one.name)]

    def definitions_in(self, text: str) -> list[Definition]:
        return list(dict.fromkeys(one for name, one in self._worded.values() if mentions(text, name)))

    def spelt_out(self, text: str, depth: int = _DEPTH) -> str:
        """With each definition in brackets after its name, and without "(see Appendix A)" after one."""
        text = self._aliases.in_own_names(text) if self._lists else text
        for one in self._lists.values():
            for found in reversed(mentions(text, one.name)):
                if "_" in found[0] or (one.codes and words_of(found[0]) != words_of(one.name)):
                    text = text[: found.start()] + one.name + text[found.end() :]
        for name in self._all_names:
            for found in reversed(mentions(text, name)):
                if pointer := _POINTER.match(text, found.end()):
                    text = text[: found.end()] + text[pointer.end() :]
        for found, use in sorted(self._uses(text), key=lambda pair: -pair[0].start()):
            if self._is_abbreviated(found):
                text = text[: found.start()] + use.meaning.rstrip(".") + text[found.end() :]
            elif depth and stands_alone(found):
                meaning = (every := as_conjunction(use, self._names, self._keys)) or use.meaning.rstrip(".")
                is_circular = any(mentions(meaning, name) for name in use.names)
                meaning = meaning if is_circular else self.spelt_out(meaning, depth - 1)
                is_all = text.strip(" .") == found[0]
                before = f"{text[: found.start()]}(" if every else f"{text[: found.end()]} (defined as "
                text = meaning if is_all else f"{before}{meaning}){text[found.end() :]}"
        return text

    def _is_abbreviated(self, found: re.Match[str]) -> bool:
        """Inside a longer name, as in "GI ulcer"."""
        return not stands_alone(found) and found[0] in self._aliases.long_forms

    def _uses(self, text: str) -> Iterator[tuple[re.Match[str], Definition]]:
        """Not within a longer name."""
        spans = [found.span() for name in self._all_names for found in mentions(text, name)]
        for name, one in self._worded.values():
            for found in mentions(text, name):
                if not any(a <= found.start() and found.end() <= b and (a, b) != found.span() for a, b in spans):
                    yield found, one

    def unplaced(self, text: str) -> str | None:
        """A defined name among other words ("acute renal impairment") may or may not mean the definition."""
        for found, one in self._uses(self.spelt_out(text, 0)):
            is_label = not found.start() and found.string[found.end() :].startswith(":")
            if not stands_alone(found) and not (is_label and has_words(text, one.meaning)):
                return (
                    f'"{found[0]}" is defined ({one.id}) as "{one.meaning}", but here it has more words. Use the name '
                    "by itself, or write out what is meant without it."
                )
        for one in self._reached(text):
            if _JOINS_CODES.match(one.meaning) and not as_conjunction(one, self._names, self._keys):
                return f'"{one.names[0]}" ({one.id}) asks for several of its codes. Define a name for each part.'
            if is_loosely_joined(one, self._names, self._keys):
                return (
                    f'"{one.names[0]}" is defined ({one.id}) as "{one.meaning}", which could mean any of them or all. '
                    'Begin the definition with "any of" or "all of".'
                )
        return None

    def _reached(self, text: str, depth: int = _DEPTH) -> Iterator[Definition]:
        """The definitions that it uses, and those that they use."""
        for one in dict.fromkeys(one for _, one in self._uses(text)) if depth else ():
            yield one
            yield from self._reached(one.meaning, depth - 1)

    def concepts_for(self, text: str, is_model: bool) -> list[Concept]:
        concepts = [concept for one in self._named_in(text) for concept in self._concepts[one.name]]
        return [one.model_copy(update={"codes": one.codes[:_SHOWN]}) for one in concepts] if is_model else concepts

    def completed(self, proposal: T, text: str) -> T:
        """With the whole of each list that it means. Codes that the passage itself gives stay as they are."""
        named = {one.name for one in self._named_in(text)}

        def whole(concept: Concept) -> tuple[Concept, ...]:
            if (concept.domain in _UNCODED and not concept.codes) or _are_written(concept.codes, text):
                return (concept,)
            for one in (one for one in self._lists.values() if one.codes):
                own = self._concepts[one.name]
                is_shown = one.name in named and any(concept.codes == each.codes[:_SHOWN] for each in own)
                is_cut_short = is_shown and all(concept.codes != each.codes for each in own)
                if is_cut_short or key_of(concept.name) == key_of(own[0].name):
                    return tuple(_in_the_table_named(each, text) for each in own)
            return (concept,)

        def change(events: Events) -> Events:
            concepts = dict.fromkeys(each for one in events.concepts for each in whole(one))
            return events.model_copy(update={"concepts": tuple(concepts)})

        return rewrite(proposal, Events, change) if self._lists else proposal

    def unused(self, proposal: object, text: str) -> str | None:
        """A reading must not pass over a list that its words name."""
        concepts = [one for one in find(proposal, Concept) if one.domain not in _UNCODED or one.codes]
        used = self.own_lists(proposal)
        for one in self._named_in(text):
            is_meant = any(map(stands_alone, mentions(text, one.name))) and not STUDY_DRUGS.fullmatch(key_of(one.name))
            # A document with concept sets names them in headings and asides too, so only another reading is a fault.
            if is_a_set(one.codes):
                others = [each for each in find(proposal, Concept) if not each.is_a_set]
                is_meant = is_meant and any(set(words_of(each.name)) & set(words_of(one.name)) for each in others)
            if is_meant and one not in used and not any(mentions(each.name, one.name) for each in concepts):
                return f'"{one.name}" is a list of the study ({one.origin}), and is not read as that. Rename the list.'
        return None

    def contradicted(self, proposal: object) -> str | None:
        for concept in find(proposal, Concept):
            one = self._lists.get(key_of(concept.name))
            if one and concept.codes and not any(_same(concept.codes, each.codes) for each in self._concepts[one.name]):
                return (
                    f'It gives "{concept.name}" other codes than {one.origin} does. Keep the codes written here, or '
                    "reword it without them to use that list."
                )
        return None

    def conflict(self, one: Definition, entries: Sequence[Entry], study_drugs: set[object]) -> str | None:
        """With an earlier definition, a file or the arms."""
        if is_of_the_site(one.meaning):
            if not (named := read_site_names(one.names[0], one.meaning, "")):
                return HOW_TO_WRITE
            if not self._names.fits_unit(named):
                return f'"{named.unit}" is no unit that the skills can convert for "{named.name}".'
        for name in one.names:
            key, own = key_of(name), as_list(one, name, self._names, self._lists)
            if own and study_drugs and STUDY_DRUGS.fullmatch(key) and {*own.drugs, *own.codes} != study_drugs:
                return f'"{name}" are the drugs of the arms, and this lists others. Correct it or the arms.'
            if listed := self._lists.get(key):
                is_same = own and set(own.drugs) == set(listed.drugs) and _same(own.codes, listed.codes)
                other = None if is_same else listed.origin
            else:
                _, first = self._worded.get(key, (name, one))
                is_used = any(mentions(entry.words, name) for entry in entries if entry.part != "definition")
                other = first.id if is_used and key_of(first.meaning) != key_of(one.meaning) else None
            if other:
                return f'"{name}" is defined otherwise by {other}. Set this aside to use that, or make them agree.'
        return None

    def own_lists(self, part: object) -> list[CodeList]:
        concepts = [(key_of(one.name), one.codes) for one in find(part, Concept)]
        return [
            one
            for one in self._lists.values()
            if any((key_of(each.name), each.codes) in concepts for each in self._concepts[one.name])
        ]

    def lists_of(self, part: object) -> list[CodeList]:
        """The study's own and the terminology's. Codes that a passage spells out are no list."""
        found = self.own_lists(part)
        own = [concept for one in found for concept in self._concepts[one.name]]
        terms = self._names.terms
        scores = {concept: one.name for one in find(part, Score) for concept in find(one, Concept)}
        for concept in (one for one in find(part, Concept) if one not in own):
            usual = terms.suggested_codes(concept.name)
            if concept.domain == "drug" and concept.name in terms.classes:
                found.append(CodeList(name=concept.name, drugs=terms.ingredients(concept.name), origin=MODEL_LABELLED))
            elif concept.codes and _same(concept.codes, usual):
                source = terms.list_source(concept.name)
                found.append(CodeList(name=concept.name, codes=usual, origin=source or MODEL_LABELLED))
            elif concept.codes and (score := terms.scores.get(scores.get(concept, ""))):
                origin = MODEL_LABELLED if not score.source or "model-labelled" in score.source else score.source
                found.append(CodeList(name=f"{concept.name} in {scores[concept]}", codes=concept.codes, origin=origin))
        members = {drug for one in found for drug in one.drugs}
        members |= {
            known.input for one in find(part, Concept) if (known := terms.measurements.get(one.name)) and known.input
        }
        return found + [
            one for one in self._lists.values() if one.codes and self._concepts[one.name][0].name in members
        ]


def _in_the_table_named(concept: Concept, text: str) -> Concept:
    """To ATLAS, "a condition occurrence of X" is only those concepts of a mixed set that are conditions."""
    if concept.domain != "coded" or not concept.is_a_set:
        return concept
    said = [_OF_A_TABLE.search(text[: found.start()]) for found in mentions(text, concept.name)]
    domains = {DOMAINS[found[1].lower()] if found else None for found in said}
    return concept.model_copy(update={"domain": domains.pop()}) if len(domains) == 1 and all(domains) else concept


def _abbreviates(name: str, meaning: str) -> bool:
    """ "ICU: intensive care unit" only spells it out."""
    initials = "".join(word[0] for word in words_of(meaning) if word not in ("of", "and"))
    return key_of(name) == initials and not re.search(r"\d", meaning)


def _are_written(codes: Sequence[Code], text: str) -> bool:
    written = f" {' '.join(words_of(text))} "
    return any(f" {' '.join(words_of(code.code))} " in written for code in codes)


def _same(codes: Sequence[Code], others: Sequence[Code]) -> bool:
    first, second = (
        {(one.system, one.first, one.last, one.excluded, one.without_descendants, one.mapped) for one in listed}
        for listed in (codes, others)
    )
    return first == second
