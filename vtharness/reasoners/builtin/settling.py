"""What only the whole document can tell about a passage: whether it repeats, introduces or contradicts another."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from vtharness.contracts.outline import AMONG_CRITERIA, NOTE, Outline, Passage
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text, read_item
from vtharness.reasoners.builtin import routing
from vtharness.reasoners.builtin.defining import with_definitions_settled
from vtharness.reasoners.builtin.drafts import RECORDS
from vtharness.reasoners.builtin.effort import SENTENCE_STEPS, Spent, allowing, spend
from vtharness.reasoners.builtin.endpoints import several_outcomes
from vtharness.reasoners.builtin.found import Found
from vtharness.reasoners.builtin.gathering import gathered
from vtharness.reasoners.builtin.glossary import mentions, split_definition
from vtharness.reasoners.builtin.labelling import is_under_a_plural, labelled
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.lines import Words, may_be_a_remark
from vtharness.reasoners.builtin.overlooked import with_overlooked_asked
from vtharness.reasoners.builtin.restating import with_printed_cohorts
from vtharness.reasoners.builtin.routing import Route
from vtharness.reasoners.builtin.sections import by_rank
from vtharness.reasoners.builtin.straying import sent_home
from vtharness.reasoners.builtin.titles import CRITERIA, DESIGN

ELSEWHERE = (
    "This leaves codes or rules to a code book, appendix or file that is not read, so the study could differ from "
    "them. Write each list of codes beside its criterion, or set this aside to go on without them."
)
_CONFLICT = (
    'The protocol also states this part under "{other}", in other words, and that is what is read. If this says more '
    "or something else, correct the document. Otherwise set it aside."
)
_OF_ONE_ARM = (
    "This describes one arm at length, and is not read. Criteria apply to every arm, so check that the study's "
    "criteria say all of it, and set it aside."
)
SEALED = (
    "The study has no such criteria, and these are not read, since they stand under a heading about an amendment or "
    "another analysis. If they are the study's own, give them a heading of their own. Otherwise set this aside."
)
_POPULATION = Regex(r"(?i)population|participants|^patients$|^subjects$")
_ADDS = Regex(r"(?i)additional|further|other")
_FOLLOWED_FROM = Regex(
    r"(?i)(?:[\w-]+ ){1,10}?from ((?:(?!time zero|index|baseline|entry)[^,;])+?),? (?:until|to the (?:earliest|end))\b"
)
_CHANGES_THE_ESTIMATE = Regex(r"(?i)\btrim|truncat|caliper|\bcensor")
_CALIBRATES = Regex(r"(?i)empirical(?:ly)? calibrat|calibrated? (?:the )?(?:p.value|confidence|estimate)")
_METHOD = Regex(r"(?i)\bCox\b|propensity|\bweighting|\bmatching")
_ANNOUNCES = Regex(
    r"(?i)(?:(?:we|will|ran|run|plan|perform|conduct|the|following|several|various|some|an?|two|three|four) )*"
    r"(?:sensitivity|secondary|exploratory|additional) analys[ie]s(?: (?:are|is|will be|were))?"
    r"(?: (?:planned|performed|conducted|run|done|as follows|too))?[.:]?"
)
_TAGGED_PRIMARY = Regex(r"(?i)[^:()]+ \(primary[,;]")
_OF_SOURCES = Regex(r"(?i)\bdata ?(?:sources?|bases?)$")
_SIDES = ("inclusion", "exclusion")


def settled(title: str, found: list[Found], language: Language) -> Outline:
    words = language.words
    found = with_printed_cohorts(gathered(_with_remarks_settled(found)))
    found = with_definitions_settled(_without_arm_details(found), words)
    found = _with_abbreviations(found)
    routed = [replace(one, route=_route(found, place, words)) for place, one in enumerate(found)]
    found = sent_home(with_overlooked_asked(found, routed, words), words)
    for part in (*_SIDES, "arm", "time_zero", "outcome"):
        found = _without_rivals(found, part)
    found = _with_outcomes_apart(labelled(_with_start_of_follow_up(found)), language)
    passages = [
        Passage.model_validate(
            {"part": "time_zero", "text": NOTE + one.text}
            if one.route == "note"
            else {"part": one.route, "text": one.text, "place": one.place, "doubt": _doubt(one)}
        )
        for one in found
        if one.route != "background"
    ]
    read = {(one.section.title, one.spot.region) for one in found if one.route != "background"}
    skipped = (
        "part of " * ((one.section.title, one.spot.region) in read) + (one.section.title or "the opening text")
        for one in found
        if one.route == "background"
    )
    return Outline(title=title, passages=tuple(passages), background=tuple(dict.fromkeys(skipped)))


def _doubt(one: Found) -> str:
    is_a_rule = one.route == "stray" and one.section.topic in CRITERIA and not may_be_a_remark(one.text, False)
    return one.doubt or AMONG_CRITERIA * is_a_rule


def _with_remarks_settled(found: list[Found]) -> list[Found]:
    """What is said of outputs, diagnostics and aims counts where it alone gives a part of the method."""
    method = " ".join(one.text for one in found if one.route in ("analysis", "follow_up"))
    has_primary = any(one.route == "outcome" and re.match("Primary", one.label or one.text) for one in found)
    settled = []
    for one in found:
        if one.route == "preferred":
            rank = "Secondary" if has_primary else "Primary"
            one = replace(one, route="outcome", text=f"{rank} outcome: {one.text}")
        elif one.route == "outcome" and not (has_primary or one.label) and _TAGGED_PRIMARY.match(one.text):
            one = replace(one, text=f"Primary outcome: {one.text}")
        elif one.route == "outcome" and _is_of_calibration(one):
            one = replace(one, route="analysis")
        elif one.route == "variant" and _ANNOUNCES.fullmatch(one.text):
            one = replace(one, route="background")
        elif one.route == "analysis" and one.is_of_another_analysis and not routing.names_a_contrast(one.text):
            one = replace(one, route="variant")
        elif one.route in ("follow_up", "analysis") and not one.label and (ranks := by_rank(read_item(one.text))):
            settled += [replace(one, route=one.route if is_ours else "variant", text=text) for is_ours, text in ranks]
            continue
        elif one.route == "reported":
            is_new = (
                (_CALIBRATES.search(one.text) and not _CALIBRATES.search(method))
                or (routing.names_a_contrast(one.text) and not routing.names_a_contrast(method))
                or (_METHOD.search(one.text) and not _METHOD.search(method))
            )
            counts = bool(is_new or _CHANGES_THE_ESTIMATE.search(one.text))
            method += f" {one.text}" * counts
            one = replace(one, route="analysis" if counts else "background")
        settled.append(one)
    return settled


def _is_of_calibration(one: Found) -> bool:
    """A sentence that also lists controls, after a colon or in brackets, stays with the outcomes."""
    is_a_sentence = re.search(r"(?i)\b(?:will|is|are|was|were|we)\b", one.text) and not re.search(r"[:(\n]", one.text)
    calibrates = _CALIBRATES.search(one.text) or (one.label.startswith("Negative") and "calibrat" in one.text)
    return bool(is_a_sentence and calibrates)


def _with_abbreviations(found: list[Found]) -> list[Found]:
    """Only one that a rule uses is a definition, and only if nothing else defines it."""
    rules = [one.text for one in found if one.route in (*_SIDES, "criterion", "arm", "time_zero", "outcome")]
    names = [name for one in found if one.route == "definition" for name in (split_definition(one.text) or [()])[0]]

    def route(short: str) -> Route:
        return "definition" if short not in names and any(mentions(text, short) for text in rules) else "background"

    return [
        replace(one, route=route(one.text.partition(":")[0])) if one.route == "abbreviation" else one for one in found
    ]


def _with_outcomes_apart(found: list[Found], language: Language) -> list[Found]:
    definitions = (split_definition(one.text) for one in found if one.route == "definition")
    names = [name for one in definitions if one for name in one[0]]

    def texts(one: Found) -> list[str]:
        if one.route == "outcome" and not one.is_whole:
            with suppress(Spent):
                spend(0)
                return several_outcomes(one.text, language, is_under_a_plural(one, found), names)
        return [one.text]

    with allowing(SENTENCE_STEPS, "What is not divided by then is asked about whole."):
        return [replace(one, text=text) for one in found for text in texts(one)]


def _route(found: Sequence[Found], place: int, words_of: Words) -> Route:
    one = found[place]
    if one.route == "summary":
        is_in_design = one.section.topic in DESIGN
        has_rivals = any(
            other.route == "arm" or (other.route == "summary" and other.section.topic in DESIGN and not is_in_design)
            for other in found
        )
        return "arm" if not has_rivals else "note" if is_in_design else "background"
    if one.route == "sealed":
        sides = {side for side in _SIDES if side in one.text.lower()} or set(_SIDES)
        return "background" if any(other.route in (*sides, "criterion") for other in found) else "stray"
    if one.route == "aside":
        named = [
            word for other in found if other.route in ("arm", "summary", "time_zero") for word in words_of(other.text)
        ]
        return "background" if any(word.type == "MARK" and word.value in RECORDS for word in named) else "note"
    if one.route == "stray" and not one.doubt and _OF_SOURCES.search(one.section.title):
        types = {word.type for word in words_of(one.text) if word.type != "MARK" or word.value in RECORDS}
        is_a_rule = types & {"FRAME", "PEOPLE", "DATE", "WASHOUT", "MARK", "NUMBER", "CODES", "ADULT", "SEX"}
        return "stray" if is_a_rule else "background"
    if one.route in _SIDES and one.section.topic == "other" and one.spot.heading and not one.is_item:
        # "No free text is included", under "Data source", is no criterion if the criteria have their own heading.
        return "stray" if any(other.spot.topic in CRITERIA for other in found) else one.route
    if one.route != "criterion":
        return one.route
    # A line about the population, beside proper inclusion criteria, introduces them unless it tests something.
    words = words_of(one.text)
    is_vague = not routing.looks_like_a_rule(words) and not any(
        word.type in ("ADULT", "SEX", "NUMBER", "NOT") for word in words
    )
    if _POPULATION.search(one.section.title) and any(other.section.topic == "inclusion" for other in found):
        return "background" if is_vague and any(word.type == "WORD" for word in words) else "stray"
    return "stray" if place and found[place - 1].route == "exclusion" else "inclusion"


def _with_start_of_follow_up(found: list[Found]) -> list[Found]:
    """Where nothing else defines time zero, "followed from the first dose until death" does."""
    if any(one.route == "time_zero" for one in found):
        return found
    starts = [(one, start) for one in found if one.route == "follow_up" and (start := _FOLLOWED_FROM.match(one.text))]
    return found + [replace(one, route="time_zero", text=f"{start[1]}.") for one, start in starts[:1]]


def _without_arm_details(found: list[Found]) -> list[Found]:
    """Under a heading that defines an arm, rules would hold for that arm alone, which no criterion can."""
    kept: list[Found] = []
    for (is_in_an_arm, _), group in groupby(found, lambda one: (one.spot.is_in_an_arm, one.spot.region)):
        first, *details = group
        if is_in_an_arm and any(one.route in (*_SIDES, "criterion", "stray") for one in details):
            details = [_gathered([first, *details], details, _OF_ONE_ARM)]
        kept += [first, *details]
    return kept


def _without_rivals(found: list[Found], part: str) -> list[Found]:
    """A synopsis yields to the body, and a second list of criteria to the longest. Whatever differs is asked."""
    is_side = part in _SIDES
    regions: dict[int, list[Found]] = {}
    for one in found:
        is_listed = one.section.topic in CRITERIA and not _ADDS.search(one.section.title)
        if one.route == part and (is_listed or not is_side or one.spot.is_in_synopsis):
            regions.setdefault(one.spot.region, []).append(one)
    if len(regions) < 2:
        return found
    main = max(
        regions.values(),
        key=lambda own: (not own[0].spot.is_in_synopsis, own[0].spot.topic in (*CRITERIA, *DESIGN), len(own)),
    )
    is_in_body = not main[0].spot.is_in_synopsis
    is_headed = part == "arm" and main[0].spot.topic == "arms"
    rivals = [
        own
        for own in regions.values()
        if own is not main
        and (is_side or (is_in_body and own[0].spot.is_in_synopsis) or (is_headed and own[0].section.topic == "other"))
    ]
    yielding = {id(one) for own in rivals for one in own}
    said = {_bare(one.text) for one in found if one.route == part and id(one) not in yielding}
    doubt = _CONFLICT.format(other=main[0].title or "the opening text")
    return [
        one
        if id(one) not in yielding
        else replace(one, route="background")
        if part == "outcome" or _bare(one.text) in said
        else replace(one, route="stray", doubt=doubt)
        for one in found
    ]


def _gathered(section: Sequence[Found], passages: Sequence[Found], doubt: str) -> Found:
    whole = Text(section[0].spot.heading, children=[read_item(one.text) for one in passages if one.text]).whole()
    return replace(section[0], route="stray", text=whole, doubt=doubt)


def _bare(text: str) -> str:
    return "".join(text.lower().split()).rstrip(".;,")
