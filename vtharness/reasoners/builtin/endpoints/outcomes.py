"""Reads one outcome: its label, its event, and the follow-up written around them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vtharness.contracts import limits, rules, words
from vtharness.contracts.base import find
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import AnalysisReading, OutcomeReading, OutcomeRole, RiskWindow, has_onset
from vtharness.contracts.outline import Part
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text, read_item, sentences
from vtharness.reasoners.builtin import nearest
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.endpoints import conjunctions, events, horizons, multiples
from vtharness.reasoners.builtin.endpoints.follow_up import ADVICE, FollowUp, role_of
from vtharness.reasoners.builtin.endpoints.peeling import COMPOSITE, LEAD, lifted, peeled
from vtharness.reasoners.builtin.endpoints.phrases import UNIT, not_understood
from vtharness.reasoners.builtin.endpoints.pieces import Reader, as_questions, bracketed, tidy, trimmed
from vtharness.reasoners.builtin.endpoints.remarks import Remarks, of_all_outcomes, with_notes
from vtharness.reasoners.builtin.language import UNFITTING, Language, Unread
from vtharness.reasoners.builtin.truths import some

_KIND = (
    r"(?:co-?)?primary|main|principal|key|secondary|tertiary|exploratory|other|additional|safety|efficacy"
    r"|effectiveness|negative[- ]control|falsification|study|clinical|composite|binary|time-to-event|pre-?specified"
)
LABEL = Regex(
    rf"(?i)(?:(?:the|our|an?|one) )?(?:(?:(?:{_KIND}) )*(?P<noun>outcome|end[- ]?point)(?P<plural>s)?(?: measures?)?"
    rf"(?: of interest)?(?: \d+)?(?: of (?:the|this) study)?(?: ?\((?:{_KIND})\))?"
    rf"|(?:(?:{_KIND}) )*(?:primary|secondary|safety|exploratory|negative[- ]control(?P<controls>s)?))"
    r"(?: ?:| (?:is|was|are|were|(?:will|shall) (?:be|include)|includes?|comprises?)\b(?: defined as)?:?|$) ?"
)
SEVERAL = (
    'It could be several outcomes or one composite. Give each outcome its own item, or write "composite of A, B or C".'
)
_OF_A_COMPOSITE = Regex(r"(?i)\b(?:composite|(?-i:MACC?E|NACE|MAKE\d*)|major adverse)\b")
# After a comma it is not said of the records.
_BARE_SPAN = Regex(
    rf"(?i)(?<![,;] )\b(?:within|in|during) (?:any |an? )?(?:(?!the|first|next)\w+[ -])?{UNIT}\b(?: period| window)?+"
    r"(?! (?:of|after|from|following|post)\b)"
)
# With a horizon after it, or as "any" such time, it is.
_OF_THE_RECORDS = Regex(
    r"(?i)\b(?:[2-9]|two|three) (?:[\w ]+ )?(?:diagnoses|admissions|visits|fills|doses)\b[^,;]* (?:with)?in "
    rf"(?:\w+ {UNIT}(?=, (?:within|in|during) )|any \w+[ -]{UNIT}\b(?: period| window)?+(?! of))"
)
_ABOUT_FOLLOW_UP = Regex(
    r"(?i)(?:(?:we|all|each|every|the|patients?|participants?|persons?|people|individuals|subjects|they|will|shall|be"
    r"|is|are|were|also|maximum|administratively) )*(?:follow(?:ed|-up| up|up)?|censor\w*|time[- ]at[- ]risk|horizon)\b"
)


def read_outcome(text: str, part: Part, language: Language, context: Context) -> OutcomeReading:
    reader = Reader(language, context, offers={})
    longest = max(len(one.split()) for line in text.split("\n") for one in sentences(line) or [""])
    with as_questions():
        limits.refuse_past(limits.SENTENCE_WORDS, longest, "Words in a sentence", "Split it into a list.")
        item, notes = horizons.from_time_zero(reader, tidy(read_item(re.sub(r"^O\d+[.:)] ", "", text))))
        try:
            found = read_follow_up(reader, item).reading() if part == "follow_up" else _counted(reader, item)
        except Unread as unread:
            raise _explained(reader, unread, item) from None
        reader.confirm(found)
        return with_notes(found, notes)


def _explained(reader: Reader, unread: Unread, item: Text) -> Unread:
    if unread.doubt.text.startswith(UNFITTING):
        far = nearest.how_far(item.whole(), reader.language, lambda part: _outcome(reader, Text(part)))
        unread = Unread(unread.doubt.text.replace(UNFITTING, " ".join([UNFITTING, *far])))
    return events.with_an_example(unread, item.whole())


def _counted(reader: Reader, item: Text) -> OutcomeReading:
    """In "2 diagnoses within 90 days", the days could lie between the two."""
    item = replace(item, text=multiples.as_changes(reader, item.text))
    if not reader.has(item.text, "CHANGE"):
        item = replace(item, text=_OF_THE_RECORDS.sub(r"\g<0> of each other", item.text))
    found, spans = _outcome(reader, item), _BARE_SPAN.findall(item.text)
    counts = [one for one in find(found.rule, rules.Compare) if isinstance(one.value, rules.Count)]
    if not any(map(has_onset, counts)) or len(spans) != 1 or not found.horizon:
        return found
    within = f"within {words.duration(found.horizon)}"
    horizon, spacing = f"{within} after time zero", f"{within} of each other"
    why = f'"{spans[0]}" could be how long patients are followed, or how close together the records must be.'
    if reader.chosen("span", why, horizon, spacing) == horizon:
        return found
    return _outcome(reader, replace(item, text=_BARE_SPAN.sub(spacing, item.text)))


def is_about_follow_up(text: str) -> bool:
    return bool(_ABOUT_FOLLOW_UP.match(text))


def role_named_in(text: str) -> OutcomeRole | None:
    """Of an outcome that could not be read."""
    named = LABEL.match(text) or re.search(rf"(?i)\b(?:{_KIND}) (?:outcome|end[- ]?point)|\((?:{_KIND})\)", text)
    return role_of(named[0]) if named else None


def read_follow_up(reader: Reader, item: Text) -> FollowUp:
    said = FollowUp()
    *texts, last = sentences(item.text) or [""]
    for text in (*texts, ", ".join([last, *(_flat(child) for child in item.children)])):
        said.add(_sentence_of_follow_up(reader, text))
    if said.unknown or not said.kinds:
        raise not_understood(said.unknown or [item.text], ADVICE)
    return said


def _flat(item: Text) -> str:
    return ", ".join([trimmed(item.text), *map(_flat, item.children)])


def _sentence_of_follow_up(reader: Reader, text: str) -> FollowUp:
    if prior := of_all_outcomes(reader, text):
        return FollowUp(analysis=prior, kinds={"prior"})
    said = _with_named_ends(reader, text)
    rest, own = horizons.by_outcome(reader, text)
    if (
        (said.unknown or len(said.horizons) > 1)
        and rest != text
        and not (other := _with_named_ends(reader, rest)).unknown
    ):
        other.add(FollowUp(analysis=AnalysisReading(horizons=own), kinds={"followed"}))
        return other
    return said


def _with_named_ends(reader: Reader, text: str) -> FollowUp:
    """In "until stroke, death or one year", the stroke can only be the outcome. Whoever joins passages checks that."""
    said = FollowUp.of(text, reader.context.setting, is_announced=True)
    opening = re.match(r"(?i).*\b(?:until|(?:earliest|first|earlier)(?: occurrence)? of|ends? at)\b:?", text)
    if not said.unknown or not opening:
        return said
    kept, names = [], []
    for piece in reader.split(text[opening.end() :], "COMMA", "SEMICOLON", "OR", "AND"):
        alone = FollowUp.of(f"until {piece}", reader.context.setting)
        is_name = alone.unknown and not re.search(r"\d", bracketed(piece)[0]) and alone.kinds <= {"until", "outcome"}
        names += [events.name_of(LEAD.sub("", piece, 1) if LEAD.match(piece) else piece)] * bool(is_name)
        kept.append("the outcome" if is_name else piece)
    said = FollowUp.of(f"{opening[0]} {', '.join(kept)}", reader.context.setting, is_announced=True)
    said.ends_at = names
    return said


def _outcome(reader: Reader, item: Text) -> OutcomeReading:
    if control := events.listed_control(reader, item):
        return OutcomeReading(role="negative_control", rule=control)
    setting, (first, *others) = reader.context.setting, sentences(item.text) or [""]
    if not others and of_all_outcomes(reader, first):
        return read_follow_up(reader, item).reading()
    if is_about_follow_up(first) and not re.search(r"\bfor (?!up to|at most|a max|\d)", first):
        return read_follow_up(reader, item).reading()
    alone = FollowUp.of(item.text, setting)
    is_named = LABEL.match(first) or LEAD.match(re.sub(r"(?i)^the ", "", first)) or first.lower().startswith("time ")
    if alone.is_whole and not (item.children or is_named or alone.roles or "at" in alone.kinds):
        return alone.reading()
    said, members, remarks = FollowUp(), [], Remarks(reader)
    if others and LABEL.fullmatch(first.rstrip(".")):
        first, others = f"{first.rstrip('.')}: {others[0]}", others[1:]
    for text in others:
        if not remarks.takes(text):
            said.add(read_follow_up(reader, Text(text)))
    for child in item.children:
        if not child.children and remarks.takes(child.text):
            continue
        if is_about_follow_up(child.text) or FollowUp.of(child.text, setting).is_whole:
            said.add(read_follow_up(reader, child))
        else:
            members.append(child)
    first = remarks.without_them(first)
    said.kinds |= {"dated"} if remarks.dated_by else set()
    rule = lifted(_event(reader, Text(first, children=members), said), said)
    events.check(reader, item.whole(), rule, said)
    return remarks.applied(said.reading(rule=rule))


def _event(reader: Reader, item: Text, said: FollowUp, is_composite: bool = False) -> rules.Truth:
    """Adds to `said` the follow-up that stands around the event."""
    text, is_plural = trimmed(item.text), False
    while label := LABEL.match(text):
        said.roles.add(role_of(label[0]))
        said.kinds |= {"binary"} if "binary" in label[0].lower() else set()
        is_composite = is_composite or "composite" in label[0].lower()
        # One outcome that "includes" several events is the first of them.
        is_composite = is_composite or bool(re.search(r"(?i)(?:outcome|point) (?:includes|comprises)", label[0]))
        is_plural, text = bool(label["plural"] or label["controls"]), text[label.end() :]
    events.refuse_the_unrecorded(reader, text)
    text, marked = re.subn(r"(?i) \(composite(?: outcome| endpoint)?\)", "", text)
    is_composite = is_composite or bool(marked)
    name, definition = _defined(reader, text)
    if definition:
        name = peeled(reader, name, said)
        is_composite = is_composite or bool(_OF_A_COMPOSITE.search(name))
        defining = Text(definition, children=item.children)
        if events.is_only_a_name(reader, name, definition) and (
            is_composite or not events.is_codes(reader, definition)
        ):
            return _event(reader, defining, said, True) if is_composite else _defining(reader, defining, said)
        return events.rule_of(
            reader, Text(f"{name}, defined as {peeled(reader, definition, said)}", children=item.children)
        )
    text = peeled(reader, text, said)
    if marker := COMPOSITE.match(text):
        text, is_composite = trimmed(text[marker.end() :]), True
    if item.children:
        text = re.sub(r"(?i),? ?\b(?:defined as|(?:either of )?the following)$", "", text)
        is_named = events.is_only_a_name(reader, text, "") and not re.search(r"(?i)\b(?:of|all)$", text)
        if is_named and (is_composite or _OF_A_COMPOSITE.search(text)):
            return _composite(reader, item.children, said)
        if not text and len(item.children) == 1:
            return _event(reader, item.children[0], said)
        if not text:
            raise Unread(SEVERAL)
        return events.rule_of(reader, Text(f"{text}:", children=item.children))
    if parts := conjunctions.all_of(reader, text, is_dated="dated" in said.kinds):
        return parts
    if is_composite and len(members := _members(reader, text)) > 1:
        return _composite(reader, [Text(one) for one in members], said, is_one_line=True)
    alternatives = reader.split(text, "OR")
    if len(alternatives) > 1 and any(_is_timed(reader, one) for one in alternatives):
        return _composite(reader, [Text(one) for one in alternatives], said)
    is_list = reader.has(text, "SEMICOLON") or (is_plural and len(reader.split(text, "COMMA")) > 1)
    if is_list:
        raise Unread(SEVERAL)
    if reader.has(text, "AND") and not reader.has(text, "BOTH") and _is_several(reader, text):
        why = "It could be several outcomes, or one. Give each outcome its own item, or choose."
        if reader.chosen("and", why, conjunctions.EITHER, conjunctions.BOTH) == conjunctions.EITHER:
            return _composite(reader, [Text(one) for one in _members(reader, text)], said)
    try:
        return events.rule_of(reader, Text(text))
    except Unread:
        if tied := conjunctions.joined_by_with(reader, text):
            return tied
        if (dying := re.fullmatch(r"(?i)(.+?),? or (?:any )?(death)", text)) and conjunctions.ends_in_a_condition(
            dying[1]
        ):
            return some(1, [events.rule_of(reader, Text(one)) for one in dying.groups()])
        # In "A, B or C", the commas can only mean "or".
        members = reader.split(text, "COMMA")
        if len(members) < 2 or reader.has(text, "AND") or not reader.has(text, "OR"):
            raise
        return _composite(reader, [Text(one) for one in members], said, is_one_line=True)


def _is_timed(reader: Reader, text: str) -> bool:
    own = FollowUp()
    peeled(reader, text, own)
    return bool(own.horizons or own.starts or own.censoring)


def _is_several(reader: Reader, text: str) -> bool:
    """ "Nausea and vomiting (codes)" is one name."""
    if reader.context.terminology.suggested_codes(events.name_of(reader.split(text, "AND")[-1])):
        return True
    try:
        return len(find(events.rule_of(reader, Text(text)), Concept)) > 1
    except Undecided:
        return True


def _defining(reader: Reader, definition: Text, said: FollowUp) -> rules.Truth:
    """Within a definition, "and" means both."""
    text = peeled(reader, definition.text, said)
    is_a_sum = not definition.children and (not reader.has(text, "AND") or conjunctions.is_one_outcome(reader, text))
    if (
        COMPOSITE.match(text)
        or LABEL.match(text)
        or _defined(reader, text)[1]
        or (is_a_sum and not reader.has(text, "SEMICOLON"))
    ):
        return _event(reader, Text(text, children=definition.children), said)
    return events.rule_of(reader, Text(text, children=definition.children))


def _defined(reader: Reader, text: str) -> tuple[str, str]:
    """A name and its definition, which is empty if there is none."""
    if not COMPOSITE.match(text):
        name, definition = reader.partition(text, "DEFINED", "COLON")
        name = re.sub(r"(?i),? (?:is|are|will be|was)$", "", name)
        is_in_follow_up = re.search(
            r"(?i)\b(?:follow|censor|until|time frame|horizon|(?:first|earliest|any|one|more) of$)", name
        )
        if definition and not is_in_follow_up and not FollowUp.of(text[len(name) :], reader.context.setting).is_whole:
            return name, definition
    opening = re.match(r"([^(,]+?)(?: \([A-Z]+\))?(?:, (?=(?:an? |the )?composite)(.*)| \((.*)\)([^()]*))$", text)
    if opening and opening[3] and not reader.has(opening[3], "CODES") and _is_timed(reader, opening[3]):
        if not FollowUp.of(f"({opening[3]})", reader.context.setting).is_whole:
            return f"{opening[1]}{opening[4]}", opening[3]
    if opening and (opening[2] or _OF_A_COMPOSITE.search(opening[1]) or COMPOSITE.match(opening[3])):
        if opening[2] or reader.has(opening[3], "OR", "AND", "COMMA"):
            return f"{opening[1]}{opening[4] or ''}", opening[2] or opening[3]
    return text, ""


def _members(reader: Reader, text: str) -> list[str]:
    *members, last = reader.split(text, "COMMA", "SEMICOLON") or [""]
    if reader.has(last, "OR") and reader.has(last, "AND"):
        raise Unread('It mixes "and" with "or". Divide the parts of a composite by commas.')
    if any(reader.has(one, "AND") for one in members) or reader.has(last, "BOTH"):
        return [*members, last]
    return [*members, *reader.split(last, "AND")]


def _composite(reader: Reader, members: Sequence[Text], said: FollowUp, is_one_line: bool = False) -> rules.Truth:
    each = [FollowUp() for _ in members]
    parts = [lifted(_event(reader, one, own), own) for one, own in zip(members, each, strict=True)]
    is_tied = [
        any(one.near or one.labels for one in rules.outer_events(part))
        for part in parts
        if find(part, Concept) != [DEATH]
    ]
    if (
        is_one_line
        and is_tied[1:]
        and is_tied[-1]
        and not any(is_tied[:-1])
        and conjunctions.ends_in_a_condition(members[-1].text)
    ):
        raise Unread(
            'Its last words could hold for the last part or for all. Write ", all with ...", or use sub-items.'
        )
    windows = {own.window() for own in each}
    # Its parts may repeat what the whole has said.
    if len(windows) > 1 and windows - {RiskWindow(), said.window()}:
        raise Unread("Its parts are followed differently. A composite has one risk window: write it once, at the end.")
    for own in each:
        said.add(own)
    return some(1, parts)
