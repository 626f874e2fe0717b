"""Grounding's part in an OMOP concept set: which tables hold it at this site, and what of it the site lacks."""

from collections.abc import Mapping, Sequence

from vtharness.contracts.bindings import Binding, Kind, kinds_of
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Search
from vtharness.roles.loop import Subject
from vtharness.roles.survey import Survey

AS_ATLAS, SOURCES_TOO = "standard concepts only, as in ATLAS", "source concepts too"
_OF_EVENTS: tuple[Kind, ...] = ("diagnosis", "procedure", "observation", "device", "measurement", "drug", "encounter")
_LISTED = 8


def kinds_elsewhere(concept: Concept, surveys: Sequence[Survey]) -> list[Kind]:
    """A set of no one domain is read wherever the vocabulary files its concepts."""
    if not concept.is_a_set or concept.domain != "coded" or concept.recorded_as:
        return []
    domains = {domain for one in surveys for domain in one.vocabulary_domains}
    return [kind for kind in _OF_EVENTS if kind in domains and kind not in kinds_of(concept)]


def settled(
    subject: Subject, concept: Concept, surveys: Mapping[Search, Survey], bindings: Mapping[str, Binding]
) -> tuple[dict[Search, Survey], tuple[str, ...]]:
    """The searches that are read, and remarks for the read-back."""
    kinds = {one: bindings[one.binding].kind for one in surveys}
    domains = {domain for one in surveys.values() for domain in one.vocabulary_domains}
    read = dict(surveys)
    if concept.domain == "coded" and not concept.recorded_as:
        usual = [one for one in surveys if kinds[one] in kinds_of(concept)]
        there = [one for one in surveys if kinds[one] in domains and (one in usual or not surveys[one].missing)]
        read = {one: surveys[one] for one in there or [one for one in usual if not surveys[one].missing] or usual}
    unread = domains - {kinds[one].removesuffix("_era") for one in read}
    # The role that wants it asks about a set that lies wholly elsewhere.
    if unread != domains or concept.recorded_as or concept.domain == "coded":
        read = {one: found.model_copy(update={"vocabulary_domains": (kinds[one],)}) for one, found in read.items()}
    counts_sources = _counts_sources(subject, concept, list(read.values()))
    if counts_sources:
        read = {one: _with_sources(found) for one, found in read.items()}
    return read, _remarks(concept, list(read.values()), sorted(unread), counts_sources)


def _counts_sources(subject: Subject, concept: Concept, surveys: Sequence[Survey]) -> bool:
    rows = sum(one.by_source_alone.rows for one in surveys if one.by_source_alone)
    if not rows or concept.recorded_as:
        return False
    ids = _listed([found for one in surveys for found in one.gaps.not_standard])
    text = (
        f'"{concept.name}" has concepts that are not standard at this site ({ids}). {rows:,} rows have a concept of '
        "the set only as their source concept, where ATLAS does not look unless it is told to."
    )
    default = AS_ATLAS if any(one.matched for one in surveys) else None
    return subject.ask("source concepts", text, (AS_ATLAS, SOURCES_TOO), default) == SOURCES_TOO


def _with_sources(survey: Survey) -> Survey:
    if not survey.by_source_alone:
        return survey
    values = survey.selector.values
    selector = survey.selector.model_copy(update={"values": values | {"source_code": values["code"]}})
    return survey.model_copy(update={"selector": selector, "matched": (*survey.matched, survey.by_source_alone)})


def _remarks(concept: Concept, surveys: Sequence[Survey], unread: Sequence[str], by_source: bool) -> tuple[str, ...]:
    remarks = []
    if unlisted := [found for one in surveys for found in one.gaps.unlisted]:
        remarks.append(f"the source's vocabulary lacks these concepts, which match nothing: {_listed(unlisted)}")
    if (odd := [found for one in surveys for found in one.gaps.not_standard]) and not (by_source or concept.by_source):
        remarks.append(f"these concepts are not standard here, and source concepts are not searched: {_listed(odd)}")
    if any(one.gaps.unmapped for one in surveys):
        remarks.append("the source's vocabulary maps nothing to it, so no mapped concept is added")
    if unread:
        remarks.append(f"the vocabulary files concepts of it under {' and '.join(unread)}, which is not searched")
    return tuple(remarks)


def _listed(ids: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(ids))
    return ", ".join(distinct[:_LISTED]) + f" and {len(distinct) - _LISTED} more" * (len(distinct) > _LISTED)
