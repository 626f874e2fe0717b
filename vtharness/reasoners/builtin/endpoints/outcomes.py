"""Reads one outcome: its label, its event, and the follow-up written around them."""

import re
from collections.abc import Sequence

from vtharness.contracts import limits, rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import AFTER_TIME_ZERO, OutcomeReading, OutcomeRole, RiskWindow
from vtharness.contracts.outline import Part
from vtharness.documents.blocks import Text, read_item, sentences
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.endpoints import events
from vtharness.reasoners.builtin.endpoints.follow_up import ADVICE, FollowUp, role_of
from vtharness.reasoners.builtin.endpoints.phrases import LENGTH, Phrase, folded, not_understood
from vtharness.reasoners.builtin.endpoints.pieces import Reader, as_questions, bracketed, tidy, trimmed
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.truths import some

_KIND = (
    r"(?:co-?)?primary|main|principal|key|secondary|tertiary|exploratory|other|additional|safety|efficacy"
    r"|effectiveness|negative[- ]control|falsification|study|clinical|composite|binary|time-to-event|pre-?specified"
)
LABEL = re.compile(
    rf"(?i)(?:(?:the|our|an?|one) )?(?:(?:(?:{_KIND}) )*(?P<noun>outcome|end[- ]?point)(?P<plural>s)?(?: measures?)?"
    rf"(?: of interest)?(?: \d+)?(?: of (?:the|this) study)?(?: ?\((?:{_KIND})\))?"
    rf"|(?:(?:{_KIND}) )*(?:primary|secondary|safety|exploratory|negative[- ]control(?P<controls>s)?))"
    r"(?: ?:| (?:is|was|are|were|(?:will|shall) (?:be|include)|includes?|comprises?)\b(?: defined as)?:?|$) ?"
)
COMPOSITE = re.compile(
    r"(?i)(?:(?:the|an?) )?(?:composite(?: (?:outcome|end[- ]?point))?(?:,? (?:consisting|composed|made up))?"
    r"(?: of| comprising| including|:|$)|combination of|(?:first|earliest)(?: occurrence| event)? of(?= any| either"
    r"| the following| these|:"
    r"|$|.*(?:,| or | and ))"
    r"|any(?: one)? of|(?:at least )?one(?: or more)? of)"
    r"(?: (?:any|either)(?: of)?\b)?(?: (?:the following|these)(?: events| outcomes| components)?)?:? ?"
)
SEVERAL = (
    'It could be several outcomes or one composite. Give each outcome its own item, or write "composite of A, B or C".'
)
_LEAD = re.compile(
    r"(?i)(?:the|an?|we (?:will )?(?:also )?"
    r"(?:(?:count|report|assess)(?:ed)?|stud(?:y|ied)|(?:measure|estimate|examine|evaluate|compare|use|include)d?)"
    r"|time (?:from (?:time zero|(?:the )?index(?: date)?|baseline|cohort entry|randomi[sz]ation) )?(?:to|until)"
    r"|whether(?: or not)?(?: the| a)? patient|(?:proportion|percentage) of patients(?: who| with)?"
    r"|(?:cumulative )?(?:incidence|risk|rate|occurrence|recurrence|development|onset|hazard) of"
    r"|first[- ]ever|newly[- ]diagnosed|de novo"
    r"|(?:first|incident|new[- ]onset|new|recurrent|subsequent)(?![- ](?:ever|time|of|degree|occurrence of|event of)\b)"
    r"|first (?:occurrence|event) of(?!.*(?:,| or | and |:|following)))\s+"
)
_PLACES = {"in hospital": "in hospital", "inpatient": "in hospital", "hospital": "in hospital", "icu": "in the ICU"}
_PLACE = re.compile(
    r"(?i)(?:(in[- ]hospital|on[- ]treatment)|(?:in[- ])?(inpatient|hospital|icu)(?= (?:all[- ]cause )?(?:mortality"
    r"|death)))\s+"
)
_OF_A_COMPOSITE = re.compile(r"(?i)\b(?:composite|(?-i:MACC?E|NACE|MAKE\d*)|major adverse)\b")
_ABOUT_FOLLOW_UP = re.compile(
    r"(?i)(?:(?:we|all|each|every|the|patients?|participants?|persons?|people|individuals|subjects|they|will|shall|be"
    r"|is|are|were|also|maximum|administratively) )*(?:follow(?:ed|-up| up|up)?|censor\w*|time[- ]at[- ]risk|horizon)\b"
)
_EITHER, _BOTH = "one outcome, when the first has happened", "one outcome, when all have happened"
_LONGEST_TAIL = 80


def read_outcome(text: str, part: Part, language: Language, context: Context) -> OutcomeReading:
    reader, item = Reader(language, context), tidy(read_item(re.sub(r"^O\d+[.:)] ", "", text)))
    longest = max(len(one.split()) for line in text.split("\n") for one in sentences(line) or [""])
    with as_questions():
        limits.refuse_past(limits.SENTENCE_WORDS, longest, "Words in a sentence", "Split it into a list.")
        return read_follow_up(reader, item).reading() if part == "follow_up" else _outcome(reader, item)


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
        said.add(_with_named_ends(reader, text))
    if said.unknown or not said.kinds:
        raise not_understood(said.unknown or [item.text], ADVICE)
    return said


def _flat(item: Text) -> str:
    return ", ".join([trimmed(item.text), *map(_flat, item.children)])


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
        names += [events.name_of(_LEAD.sub("", piece, 1) if _LEAD.match(piece) else piece)] * bool(is_name)
        kept.append("the outcome" if is_name else piece)
    said = FollowUp.of(f"{opening[0]} {', '.join(kept)}", reader.context.setting, is_announced=True)
    said.ends_at = names
    return said


def _outcome(reader: Reader, item: Text) -> OutcomeReading:
    setting, (first, *others) = reader.context.setting, sentences(item.text) or [""]
    if is_about_follow_up(first) and not re.search(r"\bfor (?!up to|at most|a max|\d)", first):
        return read_follow_up(reader, item).reading()
    alone = FollowUp.of(item.text, setting)
    is_named = LABEL.match(first) or _LEAD.match(re.sub(r"(?i)^the ", "", first)) or first.lower().startswith("time ")
    if alone.is_whole and not (item.children or is_named or alone.roles or "at" in alone.kinds):
        return alone.reading()
    said, members = FollowUp(), []
    if others and LABEL.fullmatch(first.rstrip(".")):
        first, others = f"{first.rstrip('.')}: {others[0]}", others[1:]
    for text in others:
        said.add(read_follow_up(reader, Text(text)))
    for child in item.children:
        if is_about_follow_up(child.text) or FollowUp.of(child.text, setting).is_whole:
            said.add(read_follow_up(reader, child))
        else:
            members.append(child)
    rule = _lifted(_event(reader, Text(first, children=members), said), said)
    events.check(reader, item.whole(), rule, said)
    return said.reading(rule=rule)


def _event(reader: Reader, item: Text, said: FollowUp, is_composite: bool = False) -> rules.Truth:
    """Adds to `said` the follow-up that stands around the event."""
    text, is_plural = trimmed(item.text), False
    while label := LABEL.match(text):
        said.roles.add(role_of(label[0]))
        said.kinds |= {"binary"} if "binary" in label[0].lower() else set()
        is_composite = is_composite or "composite" in label[0].lower()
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
    if is_composite and len(members := _members(reader, text)) > 1:
        return _composite(reader, [Text(one) for one in members], said)
    alternatives = reader.split(text, "OR")
    if len(alternatives) > 1 and any(_is_timed(reader, one) for one in alternatives):
        return _composite(reader, [Text(one) for one in alternatives], said)
    is_list = reader.has(text, "SEMICOLON") or (is_plural and len(reader.split(text, "COMMA")) > 1)
    if is_list:
        raise Unread(SEVERAL)
    if reader.has(text, "AND") and not reader.has(text, "BOTH") and _is_several(reader, text):
        why = "It could be several outcomes, or one. Give each outcome its own item, or choose."
        if reader.chosen("and", why, _EITHER, _BOTH) == _EITHER:
            return _composite(reader, [Text(one) for one in _members(reader, text)], said)
    try:
        return events.rule_of(reader, Text(text))
    except Unread:
        # In "A, B or C", the commas can only mean "or".
        members = reader.split(text, "COMMA")
        if len(members) < 2 or reader.has(text, "AND") or not reader.has(text, "OR"):
            raise
        return _composite(reader, [Text(one) for one in members], said)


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
    if COMPOSITE.match(text) or _defined(reader, text)[1]:
        return _event(reader, Text(text, children=definition.children), said)
    return events.rule_of(reader, Text(text, children=definition.children))


def _defined(reader: Reader, text: str) -> tuple[str, str]:
    """A name and its definition, which is empty if there is none."""
    if not COMPOSITE.match(text):
        name, definition = reader.partition(text, "DEFINED", "COLON")
        name = re.sub(r"(?i),? (?:is|are|will be|was)$", "", name)
        is_in_follow_up = re.search(
            r"(?i)\b(?:follow|censor|until|time frame|horizon|(?:first|earliest|any) of$)", name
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


def _composite(reader: Reader, members: Sequence[Text], said: FollowUp) -> rules.Truth:
    each = [FollowUp() for _ in members]
    parts = [_lifted(_event(reader, one, own), own) for one, own in zip(members, each, strict=True)]
    windows = {own.window() for own in each}
    # Its parts may repeat what the whole has said.
    if len(windows) > 1 and windows - {RiskWindow(), said.window()}:
        raise Unread("Its parts are followed differently. A composite has one risk window: write it once, at the end.")
    for own in each:
        said.add(own)
    return some(1, parts)


def peeled(reader: Reader, text: str, said: FollowUp) -> str:
    """Without the follow-up before and after the event, which is added to `said`."""
    setting = reader.context.setting
    text = _without_opening(reader, events.plainer(trimmed(text)), said)
    if (lead := _LEAD.match(text)) and lead[0].lower().startswith("time"):
        text = text[lead.end() :]
    words = list(reader.outermost(text))
    for word in words[1:][-_LONGEST_TAIL:]:
        event, tail = trimmed(text[: word.start]), text[word.start :]
        if not _may_open_a_tail(tail) or not (later := FollowUp.of(tail, setting)).is_whole:
            continue
        if events.is_of_a_change(reader, event, tail) or re.search(r"(?i)\bor $", text[: word.start]):
            continue
        said.add(later)
        text = event
        break
    is_one_event = not reader.has(text, "OR", "AND", "COMMA")
    while not COMPOSITE.match(text):
        opening = next((one for one in _openings(text) if re.fullmatch(rf"{LENGTH}|day \d+", folded(one))), None)
        if opening:
            said.add(FollowUp.of(f"by {opening}", setting))
        elif place := _PLACE.match(text):
            if not is_one_event and not COMPOSITE.match(text[place.end() :]):
                raise Unread(f'"{place[0].strip()}" could hold for its first part or for all. Write it at the end.')
            where = folded(place[1] or place[2])
            said.add(FollowUp.of(_PLACES.get(where, where), setting))
            opening = place[0]
        elif lead := _LEAD.match(text):
            opening = lead[0]
        else:
            break
        text = text[len(opening) :].strip()
    return text


def _may_open_a_tail(text: str) -> bool:
    """Words that say nothing in follow-up may still end an event, as "recorded" does."""
    return not re.match(
        r"(?i)(?:or|and|of|following|these|event|events|outcome|risk|patients?)\b(?! (?:is|are|will) )", text
    )


def _openings(text: str) -> list[str]:
    words = text.split(" ")
    return [" ".join(words[:count]) for count in (1, 2, 3) if count < len(words)]


def _without_opening(reader: Reader, text: str, said: FollowUp) -> str:
    """As in "We follow each patient for a year for ..." and "Within 30 days, ..."."""
    for word in reversed(list(reader.outermost(text))[:_LONGEST_TAIL]):
        if word.type in ("FOR", "COMMA") and word.start:
            opening, rest = FollowUp.of(text[: word.start], reader.context.setting), text[word.end :].strip()
            is_event = not FollowUp.of(text[word.start :], reader.context.setting, is_announced=True).is_whole
            if opening.is_whole and is_event and (word.type == "COMMA" or "followed" in opening.kinds):
                said.add(opening)
                return re.sub(r"(?<=\S) (?=for (?:up to |at most )?(?:\d|one |two |three |five ))", ", followed ", rest)
    return text


def _lifted(rule: rules.Truth, said: FollowUp) -> rules.Truth:
    """A window that all the events share is the risk window."""
    windows = {one.window for one in find(rule, rules.Events)}
    window = windows.pop() if len(windows) == 1 else None
    if not window or not window.start or window.stay or any(one.anchor != "time_zero" for one in window.bounds):
        return rule
    if window.start.offset and window.start.offset.amount < 0:
        return rule
    if window.end and not (window.end.offset and window.end.inclusive):
        return rule
    said.starts |= {window.start} - {AFTER_TIME_ZERO}
    if window.end and window.end.offset:
        said.horizons[window.end.offset] = Phrase("within", "zero")
    return rewrite(rule, rules.Events, lambda one: one.model_copy(update={"window": None}))
