"""Reads the arms: each a name and the treatment that puts a patient in it."""

import itertools
import re
from contextlib import suppress
from dataclasses import replace

from vtharness.contracts.protocol import Arm, AtEvent, Design, Landmark
from vtharness.contracts.regex import Regex
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Bound, Stay, Window
from vtharness.contracts.words import test as in_words
from vtharness.documents.blocks import read_item
from vtharness.reasoners.briefs import ArmsReading, Doubt, Noted
from vtharness.reasoners.builtin import narrative, nearest
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import RECORDS, Clause, Misfit, Span, Stretch, Tie, Times, When
from vtharness.reasoners.builtin.events import events_of
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.lexer import Word, normalised
from vtharness.reasoners.builtin.qualifiers import LABEL, with_labels
from vtharness.reasoners.builtin.shorthand import anchor_spans, with_shorthand
from vtharness.reasoners.builtin.windows import window_of

_GROUP = r"(?:arm|group|cohort|strategy)"
ROLE = Regex(
    r"(?:the )?(?:exposure|exposed|treatment|treated|intervention|experimental|active|target|test|index|study(?= )"
    r"|(?:active |first |second )?(?:comparator|comparison|control|reference|referent))"
    rf"(?: (?:{_GROUP}|drug|treatment|of interest))?(?: \d)?(?: \((?:T|C\d?|reference)\))?",
    re.IGNORECASE,
)
_NUMBERED = Regex(rf"(?:(?:{_GROUP}|treatment) )?(?:\d|[A-E])", re.IGNORECASE)
_LABELLED = Regex(r"(?P<label>(?:[^:(]|\([^()]*\)){1,80}?)(?::| [-–—=] |—)\s*(?P<rest>.+)")
COMPARES = Regex(
    r"(?:(?:using|in) (?:the )?\w+(?: database| data)?, )?(?:we|th(?:is|e) (?:\w+ ){0,2}(?:study|trial|emulation"
    r"|analysis)) (?:will )?compares? (?P<rest>.+)"
    r"|(?P<first>.+?) (?:is|are|will be) compared (?:with|to|against) (?P<second>.+)"
    r"|(?:the )?(?:two |three |four )?(?:treatment )?(?:arms|groups|strategies|cohorts)(?: compared)? are:? "
    r"(?P<listed>.+)"
    r"|(?P<versus>.+ (?:versus|vs\.?) .+)",
    re.IGNORECASE,
)
NAMED_IN_PROSE = [
    Regex(pattern, re.IGNORECASE)
    for pattern in (
        (
            rf"(?:the |patients in the )?(?P<label>[\w -]{{1,40}}?) {_GROUP} (?:consists of |comprises |includes "
            r"|contains |is made up of |is defined (?:as|by) |is |are )?(?P<rest>.+)"
        ),
        (
            r"(?P<rest>.+?) (?:forms?|makes? up|constitutes?|are|are in|are assigned to|enters?|joins?) the "
            rf"(?P<label>[\w -]{{1,40}}?) {_GROUP}"
        ),
        rf"(?P<rest>.+?),? \((?:the )?(?P<label>[\w -]{{1,40}}?) {_GROUP}\)",
        r"(?:the )?(?P<label>one|other|first|second|third) (?:consists of|comprises|includes) (?P<rest>.+)",
        (
            r"the (?P<label>exposure|treatment|comparator|intervention|reference|control|active comparator) is "
            r"(?P<rest>.+)"
        ),
    )
]
_SEVERAL = Regex(r"(?i)compar|contrast|versus|\bvs\b|against|strategies|\barms\b|groups|cohorts|whichever")
_REFERENCE = Regex(r"(?i)(?:^|\()(?:the |active )?(?:comparator|reference|referent|control)\b(?: \w+)?[:)]")
_MARKS = RECORDS | frozenset(
    """drug new first plain with ever countable people any on pause procedure zero_landmark per_day per_dose
    dosage""".split()
)
_HOW = 'An arm is a name and a treatment, as in "Apixaban: apixaban dispensed".'
_TIED = 'Say that of time zero instead, as in "The first dose of either drug within 7 days after a stroke".'
_MOST_TRIED = 4
_AT_ZERO = frozenset(("at_zero", "on_the_day", "zero_start", "first_ever"))


def read_arms(text: str, language: Language, context: Context, design: Design | None) -> ArmsReading | Noted:
    """Where only a remark is not understood, the words without it are offered."""
    try:
        return _arms(text, language, context, design)
    except Unread as unread:
        for shorter, dropped in _without_remarks(text, language):
            with suppress(Unread):
                found = _arms(shorter, language, context, design)
                why = f'"{dropped}" is not understood as part of an arm. If it limits who is studied, a criterion must.'
                context.chosen(Doubt(text=f"{why} {_HOW}", unknown=dropped, options=(f'read it as "{shorter}"',)))
                arms = tuple(arm.model_copy(update={"text": text}) for arm in found.arms)
                return Noted(found.model_copy(update={"arms": arms}), (nearest.change(text, shorter),))
        raise Unread(f"{unread.doubt.text} {_HOW}" if "`" not in unread.doubt.text else unread.doubt.text) from None


def _without_remarks(text: str, language: Language) -> list[tuple[str, str]]:
    """A bracket, or the population that follows "users of ...". Never one that holds a drug, a number or a denial."""
    found = [*re.finditer(r" \([^()]*\)", text), *re.finditer(r"(?<=[a-z]) (?:with|who|undergoing|for|after) .*", text)]
    return [
        (text[: one.start()] + text[one.end() :], one[0].strip(" ."))
        for one in found[:_MOST_TRIED]
        if not re.search(r"(?i)\b(?:\d+|no|not|without|versus|vs|placebo)\b", one[0])
        if all(word.type != "TERM" for word in language.words(one[0]))
    ]


def _arms(text: str, language: Language, context: Context, design: Design | None) -> ArmsReading:
    item = read_item(text)
    line = item.text.rstrip(".; ")
    if item.children:
        members = [re.sub(r"(?:[,;.]| or)+$", "", child.text) for child in item.children]
        line = (
            f"{line.rstrip(':')}: {' or '.join(members)}"
            if ":" not in line.rstrip(":")
            else f"{line.rstrip(':')} {' or '.join(members)}"
        )
    try:
        arms = _named_arms(line, text, language, context, design)
    except Unread:
        if not (arms := _unnamed_arms(line, text, language, context, design)):
            raise
    if len(arms) > 2 and _may_group_drugs(line, language):
        raise Unread(
            "Each drug could be an arm, or several could make one. List each arm on its own line, as `Name: "
            'treatment`, and join the drugs of one arm by "or".'
        )
    return ArmsReading(arms=tuple(arms), is_reference=len(arms) == 1 and bool(_REFERENCE.search(line)))


def _may_group_drugs(line: str, language: Language) -> bool:
    """ "A, B and C" and "A versus B versus C" are three arms. "A and B with C" may be two."""
    line = normalised(line)
    drugs = [word for word in language.words(line) if word.type == "TERM"]
    links = []
    for one, later in itertools.pairwise(drugs):
        gap = re.sub(
            r"(?i)\b(?:treated|treatment|patients|those|assigned|exposed) (?:with|to)\b",
            "",
            line[one.end : later.start],
        )
        if one.value != later.value and not re.search(r"(?i)[;:]|\bor\b|\band (?:with|to|against)\b", gap):
            is_versus = re.search(r"(?i)\b(?:versus|vs|against|compared)\b", gap)
            links.append("versus" if is_versus else "with" if re.search(r"(?i)\b(?:with|to)\b", gap) else "and")
    return len(set(links)) > 1 or links.count("with") > 1


def is_labelled_as_one(text: str) -> bool:
    return bool(
        re.match(rf"(?i)(?:[\w -]{{1,30}} )?{_GROUP}(?: \w)?(?: \([^()]*\)|, [\w -]{{1,30}})?(?::| [-–—] )", text)
    )


def _unnamed_arms(line: str, text: str, language: Language, context: Context, design: Design | None) -> list[Arm]:
    """A sentence that is inert but for its drugs: each run of drugs joined by "or" is an arm."""
    words = narrative.with_study_drugs(language.words(line))
    places = [place for place, word in enumerate(words) if word.type == "TERM"]
    if (
        len({words[place].value for place in places}) < max(len(places), 2)
        or not _SEVERAL.search(line)
        or is_labelled_as_one(line)
    ):
        return []
    gaps = [{word.type for word in words[one + 1 : later]} for one, later in itertools.pairwise(places)]
    joined = [bool(gap) and gap <= {"OR", "COMMA"} for gap in gaps]
    if all(joined) or not any("OR" in gap for gap, joins in zip(gaps, joined, strict=True) if joins):
        joined = [False] * len(gaps)
    elif any("AND" in gap for gap in gaps) and any(gap == {"COMMA"} for gap in gaps):
        return []
    runs = [[places[0]]]
    for place, joins in zip(places[1:], joined, strict=True):
        runs += [[]] * (not joins)
        runs[-1].append(place)
    others = [word for word in words if word.type != "TERM"]
    arms = []
    for run in runs:
        if not (core := _core([*others, *words[run[0] : run[-1] + 1]], design)):
            return []
        events, written = _read(core, language, context, design)
        arms.append(Arm(name=written, text=text, events=events))
    return arms


def _named_arms(line: str, text: str, language: Language, context: Context, design: Design | None) -> list[Arm]:
    arms = []
    for part in _parts(line):
        part = re.sub(r"^\(?(?:\d|[a-e]|i{1,3})\) ", "", part)
        label, definition = _labelled(part)
        # "Propofol: at least one dose" names its drug only in its label.
        if not any(word.type in ("TERM", "CODES", "PLACEBO") for word in language.words(definition)) and any(
            word.type == "TERM" for word in language.words(part)
        ):
            definition = f"{label or part.partition(':')[0]}, {definition}"
        events, written = _treatment(definition, language, context, design)
        if re.search(r"(?i)\b(?:dose|only|mg|intravenous|iv)\b", label) and not (events.labels or events.dose):
            raise Unread(
                f'The name "{label}" speaks of a dose or route, but every dose and route would count. Rename it.'
            )
        arms.append(Arm(name=label or written, text=text, events=events))
    if (
        len(arms) == 1
        and not _LABELLED.fullmatch(line)
        and len(arms[0].events.concepts) > 1
        and "whichever" in line.lower()
    ):
        raise Unread("The arms cannot be told apart. List each on its own line, as `Name: treatment`.")
    return arms


def _parts(line: str) -> list[str]:
    """One sentence may hold several arms."""
    line = re.sub(r"(?i)^comparisons?: ", "", line) if COMPARES.fullmatch(line) else line
    compared = COMPARES.fullmatch(line)
    if compared and (compared["rest"] or compared["listed"] or ":" not in line):
        rest = (
            compared["rest"]
            or compared["listed"]
            or compared["versus"]
            or f"{compared['first']} versus {compared['second']}"
        )
        rest = re.sub(rf"^(?:two|three|four) (?:treatment )?(?:{_GROUP}s|strategies|drugs|treatments)[:,] ", "", rest)
        for between in (
            r";(?: and)? |,? (?:versus|vs\.?|against) ",
            r"(?<!treated)(?<!treatment),? with ",
            r",? and |, ",
            " to ",
        ):
            parts = re.split(rf"(?:{between})(?![^()]*\))", rest)
            if len(parts) > 1 and not (between.startswith(",? and") and " or " in rest and ", " in rest):
                # "Orders for A with B" means orders for both.
                opening = re.match(r"(?i)(?:\w+ )*?(?:orders?|ordered|prescri\w+)(?: for| of)? ", parts[0])
                return [
                    parts[0],
                    *((opening[0] + part if opening and len(part.split()) < 3 else part) for part in parts[1:]),
                ]
        raise Unread("The arms cannot be told apart. List each on its own line, as `Name: treatment`.")
    return re.split(
        (
            rf";(?: and)? (?![^()]*\))|,? (?:and|while|whereas) (?=(?:the [\w -]{{1,40}} {_GROUP}|the comparator"
            r"|those|patients) )"
        ),
        line,
    )


def _labelled(part: str) -> tuple[str, str]:
    """The name that the protocol gives, if it is more than a role, and the definition."""
    found = _LABELLED.fullmatch(part) or next(filter(None, (one.fullmatch(part) for one in NAMED_IN_PROSE)), None)
    if not found:
        return "", re.sub(r"(?i),? \((?:the )?(?:treatment|exposure|reference|comparator|control)\)$", "", part)
    label, rest = found["label"].strip(' "“”'), found["rest"]
    if bracketed := re.fullmatch(r"(.+?)(?: \((.+)\)|, (.+))", label):
        pair = bracketed[1], bracketed[2] or bracketed[3]
        proper = [name for name in pair if not ROLE.fullmatch(name) and not _NUMBERED.fullmatch(name)]
        label = label if len(proper) == 2 else proper[0] if proper else pair[0]
    is_role = ROLE.fullmatch(label) or label.lower() in ("first", "second", "third", "other", "one")
    if is_role or _NUMBERED.fullmatch(label):
        inner, definition = _labelled(rest)
        return inner or ("" if is_role else label), definition
    return label, _labelled(rest)[1] if ROLE.match(rest) and _LABELLED.fullmatch(rest) else re.sub(
        r"(?i),? \((?:the )?(?:reference|comparator)(?: \w+)?\)$", "", rest
    )


def _treatment(text: str, language: Language, context: Context, design: Design | None) -> tuple[Events, str]:
    words = language.words(text)
    if any(word.type == "TERM" for word in words):
        words = [replace(word, type="MARK", value="drug") if word.type == "STUDY_DRUG" else word for word in words]
    if isinstance(design, Landmark):
        words = [word for word in words if word.text.lower() not in ("only", "alone")]
    try:
        return _read(_restating(words, context), language, context, design)
    except Unread:
        qualified = _restating(with_labels(language.criterion_words(text), language.terminology), context)
        if any(word.type == "UNIT" or str(word.value).startswith(LABEL) for word in qualified):
            return _read(qualified, language, context, design)
        if not (core := _core(words, design)):
            raise
        return _read(core, language, context, design)


def _restating(words: list[Word], context: Context) -> list[Word]:
    """ "Ticagrelor users with PCI" says no more than a time zero at PCI does."""
    words = [replace(one, type="WITH") if one.text.lower() == "undergoing" else one for one in words]
    words = with_shorthand(words, context)
    for start, end in anchor_spans(words, context):
        if end == len(words) and start > 1 and words[start - 1].type == "WITH":
            return words[: start - 1]
    return words


def _read(words: list[Word], language: Language, context: Context, design: Design | None) -> tuple[Events, str]:
    def finish(clause: Clause) -> tuple[Events, str]:
        subjects = clause.subjects
        if subjects.family not in ("drug", "coded") or subjects.needed != 1:
            raise Misfit(*['An arm is one treatment, or any of several joined by "or".'] * (subjects.family == "drug"))
        allowed = _MARKS | ({"by_zero"} if isinstance(design, Landmark) else _AT_ZERO)
        if {mark for mark in clause.marks if not mark.startswith(("class:", LABEL))} - allowed:
            raise Misfit
        if clause.has(Span, Tie, Stretch):
            raise Misfit(*[_TIED] * clause.has(Tie))
        if clause.of(Times) not in ([], [Times(">=", 1)]):
            raise Misfit("An arm begins with one event, so it cannot ask for several.")
        if isinstance(design, Landmark) and "first" in clause.marks:
            raise Misfit("In a landmark design any event in the window counts, not the first.")
        is_assigned = isinstance(design, AtEvent) and bool(design.anchor)
        if is_assigned and (clause.marks & {"first", "first_ever", "at_zero"} or _says_new(words)):
            raise Misfit("Time zero says when the treatment counts. To ask for new use, add a criterion.")
        if design and (clause.of(When) or (is_assigned and "on_the_day" in clause.marks)):
            if window_of(context, clause, of_arm=True) not in _assignment_windows(design):
                said = "in which time zero assigns the arms" if is_assigned else "from the anchor to time zero"
                raise Misfit(f"Its window is not the one {said}.")
        events = events_of(context, clause, subjects.things, None)
        written = " or ".join(thing.name or events.concepts[0].name for thing in subjects.things)
        routes = [" or ".join(label.any_of) for label in events.labels]
        return events, " ".join([*routes, written, *([in_words(events.dose.test)] if events.dose else [])])

    return language.meanings(words, "clause").the_one(finish)


def _says_new(words: list[Word]) -> bool:
    return any(word.text.lower().startswith(("new", "first", "incident")) for word in words)


def _core(words: list[Word], design: Design | None) -> list[Word]:
    """The drugs and the kind of record, if every other word is inert or restates the landmark's window."""
    places = [place for place, word in enumerate(words) if word.type == "TERM"]
    drugs = list({words[place].value: words[place] for place in reversed(places)}.values())[::-1]
    if not drugs:
        return []
    listed = words[places[0] : places[-1] + 1] if len(drugs) > 1 else drugs
    others = [
        word
        for word in narrative.with_study_drugs([word for word in words if word not in listed])
        if word.type != "TERM"
    ]
    pairs = itertools.pairwise(others)
    at_least_one = [word for pair in pairs if [one.value for one in pair] in ([">=", 1], [1, ">="]) for word in pair]
    others = [word for word in others if word not in at_least_one]
    if isinstance(design, Landmark):
        if not narrative.restates_the_window(others, design) or any(
            word.type == "FIRST" and later.type == "MARK" for word, later in itertools.pairwise(others)
        ):
            return []
    elif not all(narrative.is_inert(word) or word.type in ("TO", "AND", "OBSERVATION") for word in others):
        return []
    if isinstance(design, AtEvent) and design.anchor and (_says_new(others) or any(w.type == "ZERO" for w in others)):
        return []
    if any(
        word.type in ("BOTH", "BOTH_DRUGS") and later.type != "TIME_UNIT"
        for word, later in itertools.pairwise([*others, words[-1]])
    ):
        return []
    return [*(word for word in others if word.type == "MARK" and word.value in RECORDS), *listed]


def _assignment_windows(design: Design) -> list[Window]:
    if isinstance(design, AtEvent):
        stay = Stay(relation="during") if design.same_encounter else None
        return [(design.assigned or Window()).model_copy(update={"stay": stay})] * bool(design.anchor)
    if not isinstance(design, Landmark):
        return []
    start, zero = Bound(anchor="landmark_event", inclusive=True), Bound(inclusive=True)
    return [
        Window(start=start, end=zero),
        Window(start=start, end=Bound(anchor="landmark_event", offset=design.after, inclusive=True)),
        Window(start=Bound(offset=-design.after, inclusive=True), end=zero),
    ]
