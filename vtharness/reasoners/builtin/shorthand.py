"""Words that have a meaning only once time zero is known: its event's name, and the hours up to a landmark."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import AtEvent, Design, Landmark
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import Bound, Duration, Window
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import When
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.names import key_of, names_of
from vtharness.reasoners.builtin.naming import with_names

OF_TIME = frozenset(
    """PRIOR HISTORY BEFORE AFTER ON_OR_BEFORE PRECEDING TIME_UNIT ZERO STAY ANYTIME SINCE EARLIER_STAYS
    WINDOW""".split()
)

_ANCHOR = Bound(anchor="landmark_event", inclusive=True)
_COUNTS_FROM = frozenset("BEFORE AFTER ON_OR_BEFORE ON_OR_AFTER PRECEDING FOLLOWING SAME_DAY RELATIVE_TO".split())
_COUNTS_OR_DENIES = ("NOT", "WITHOUT", "EXCEPT", "TIMES", "OCCASIONS", "EXACTLY", "ENDING")
_LETTERS = {
    **{"IN": "i", "FROM": "f", "BETWEEN": "b", "FIRST": "1", "NUMBER": "n", "TO": "-", "AND": "&", "TIME_UNIT": "u"},
    **{"AFTER": "a", "FOLLOWING": "a", "OF": "o", "PLUS": "+", "AT": "@", "BY": "@", "BEFORE": "<", "ANCHOR": "A"},
    **{"ON_OR_BEFORE": "<", "LPAR": "(", "RPAR": ")", "COLON": ":", "COMMA": ",", "SEMICOLON": ",", "OR": ","},
    **{"PERIOD": "p", "ZERO": "z", "PLACE": "s", "ALIVE": "s"},
}
_ENDS = r"(?=[,&():]|$)"
# "Within 0-24h", "(baseline window: 0-24 hours from admission)", "in the first 24 hours", "within 24 hours".
_SPAN = Regex(
    rf"(?:[if]|(?<=\()(?:p:?)?)0u?-nu(?:p?(?:[afo]A|{_ENDS}))|b0u?&nu(?:[afo]A|{_ENDS})|i1nu{_ENDS}|(?P<bare>inu(?:oA|{_ENDS}))"
)
# "At 24 hours after admission", "before admission + 24h", "at the 24-hour landmark", "at 24 hours".
_LANDMARK = Regex(rf"(?<=[@<s])(?:nu[af]A|A\+nu|nuz)|(?<=@)nu{_ENDS}")


def _as_one(words: Sequence[Word], kind: str, value: str | When | None) -> Word:
    return Word(kind, value, " ".join(word.text for word in words), words[0].start, words[-1].end)


def anchor_of(design: Design | None) -> tuple[Concept, ...]:
    return design.anchor.concepts if isinstance(design, Landmark | AtEvent) and design.anchor else ()


def anchor_spans(words: Sequence[Word], context: Context) -> list[tuple[int, int]]:
    """Where the words name the event that time zero is, or is counted from."""
    concepts, names = anchor_of(context.setting.time_zero), names_of(context.terminology)
    keys = {key_of(one.name) for one in concepts}
    codes = {code for one in concepts for code in one.codes}
    keys |= {key_of(one.name) for one in context.setting.definitions if codes and {*one.codes} == codes}
    listed = {names.listed(one.name) for one in concepts} - {None}
    spans = []
    for name in with_names(list(words), names, keys):
        is_stay = name.type == "ENCOUNTER" and [name.value] == [one.name for one in concepts]
        is_named = name.type == "WORD" and (key_of(name.text) in keys or names.listed(name.text) in listed)
        inside = [place for place, word in enumerate(words) if name.start <= word.start < name.end]
        if (is_stay or is_named) and inside:
            start, end = inside[0], inside[-1] + 1
            beside = [word.type for word in (*words[max(start - 1, 0) : start], *words[end : end + 1])]
            if not {"WORD", "CODES"} & {*beside} and all(word.type != "CODES" for word in words[end + 1 : end + 2]):
                spans.append((start, end))
    return spans


def with_shorthand(words: Sequence[Word], context: Context) -> list[Word]:
    design, kept = context.setting.time_zero, list(words)
    if not anchor_of(design):
        return kept
    kept = _with_named_anchor(kept, context)
    # An outcome's hours count from time zero.
    if isinstance(design, Landmark) and not context.is_outcome:
        kept = _with_hours(kept, design)
    return kept


def _with_named_anchor(words: list[Word], context: Context) -> list[Word]:
    """ "Before the PCI" and "the day of PCI", but not "after a PCI" or "history of PCI"."""
    design = context.setting.time_zero
    spans = [span for span in anchor_spans(words, context) if words[span[0]].type != "ENCOUNTER"]
    if all(one.domain == "procedure" for one in anchor_of(design)):
        taken = {place for start, end in spans for place in range(start, end + 1)}
        spans += [
            (place, place + 1)
            for place, word in enumerate(words)
            if word.text.lower() == "procedure" and place not in taken
            if all(later.type not in ("OF", "WORD", "CODES", "LPAR") for later in words[place + 1 : place + 2])
        ]
    for start, end in sorted(spans, reverse=True):
        is_index = start > 0 and words[start - 1].text.lower() in ("index", "qualifying")
        start -= is_index
        end += any(word.text.lower() in ("date", "procedure", "diagnosis") for word in words[end : end + 1])
        if start and words[start - 1].text.lower() == "date of":
            said = words[start - 1]
            words[start - 1 : start] = [replace(said, type="TIME_UNIT", value="days"), replace(said, type="OF")]
            start, end = start + 1, end + 1
        before = " ".join(word.type for word in words[max(start - 2, 0) : start])
        counts = before.rpartition(" ")[2] in {*_COUNTS_FROM, "AT", "SAME_STAY_AS"}
        if (counts or before in ("TIME_UNIT OF", "TIME_UNIT FROM")) and words[start].article != "a":
            words[start:end] = [_as_one(words[start:end], "ZERO" if isinstance(design, AtEvent) else "ANCHOR", None)]
    return words


def _with_hours(words: list[Word], design: Landmark) -> list[Word]:
    kinds = [one.name for one in design.anchor.concepts]

    def letter(word: Word) -> str:
        if word.type == "ENCOUNTER" and [word.value] == kinds:
            return "A"
        return "0" if (word.type, word.value) == ("NUMBER", 0) else _LETTERS.get(word.type, "?")

    def length(span: Sequence[Word]) -> Duration | None:
        number, unit = ([word.value for word in span if word.type == kind][-1] for kind in ("NUMBER", "TIME_UNIT"))
        is_alike = unit == design.after.unit or (unit in ("minutes", "hours") and design.after.is_elapsed)
        is_whole = isinstance(number, float) and number.is_integer() and 0 < number < 10_000
        return Duration.model_validate({"amount": number, "unit": unit}) if is_alike and is_whole else None

    for found in reversed([*_LANDMARK.finditer("".join(map(letter, words)))]):
        span = words[found.start() : found.end()]
        if (said := length(span)) and said.rough_minutes == design.after.rough_minutes:
            at = [_as_one(span[:1], "AT", None)] * (letter(words[found.start() - 1]) == "s")
            words[found.start() : found.end()] = [*at, _as_one(span, "ZERO", "landmark")]
    is_of_two_times = any(word.type in ("CHANGE", "FOLLOWED", "PRECEDED") for word in words)
    for found in reversed([*_SPAN.finditer("".join(map(letter, words)))]):
        span = words[found.start() : found.end()]
        spare = design.after.rough_minutes - said.rough_minutes if (said := length(span)) else -1
        if spare < 0 or (found["bare"] and (spare or is_of_two_times)):
            continue
        window = Window(start=_ANCHOR, end=_ANCHOR.model_copy(update={"offset": said}))
        words[found.start() : found.end()] = [_as_one(span, "WINDOW", When(window))]
    return words


def is_assumed(word: Word) -> bool:
    """A window that has the landmark's length, and no direction."""
    return word.type == "WINDOW" and bool(re.fullmatch(r"\w+ (?!first)\w+ [A-Za-z]+(?: of .*)?", word.text))


def with_own_event(words: list[Word], context: Context) -> list[Word]:
    """Among inclusions, with no word of time, "a first ICU stay" or "underwent PCI" is the design's own event."""
    design = context.setting.time_zero
    kinds = [one.name for one in anchor_of(design)]
    for place in reversed(range(len(words) - 1)):
        if words[place].type == "PLACE" and [words[place].value] == kinds and words[place + 1].type == "PEOPLE":
            del words[place]
    spans = anchor_spans(words, context)
    is_dated = any(word.type in OF_TIME and word.value != "years" for word in words)
    if len(spans) != 1 or is_dated or any(word.type in _COUNTS_OR_DENIES for word in words):
        return words
    ((start, end),) = spans
    before, name, after = words[:start], words[start:end], words[end:]
    said = " ".join("RECENT" if word.text.lower() == "recent" else word.type for word in words)
    if re.search(r"\b(?:OR|RECENT|(?:NUMBER|POST_CMP) MARK OF)\b", said):
        return words
    if any(word.type == "CMP" for word in after[:1]) or (before and not _leads_to_it(before)):
        return words
    if before and before[-1].type == "FIRST":
        before[-1] = replace(before[-1], type="MARK", value="first_ever")
        if re.fullmatch(
            r"(?:(?:of|for|per) (?:each )?(?:patient|person))? ?(?:only)?", " ".join(w.text for w in after)
        ):
            before, after = [word for word in before if word.text.lower() != "only"], []
    before = [replace(word, value="plain") if word.text.lower() == "undergoing" else word for word in before]
    zero = _ANCHOR if isinstance(design, Landmark) else Bound(inclusive=True)
    now = Word("WINDOW", When(Window(start=zero, end=zero)), "", name[-1].end, name[-1].end)
    return [*before, Word("MARK", "plain", "", name[0].start, name[0].start), *name, now, *after]


def _leads_to_it(before: Sequence[Word]) -> bool:
    kinds = " ".join(word.type for word in before)
    return bool(
        re.search(r"(?:FIRST|MARK|MARK OF|PEOPLE|WHO|WITH|AND|ADULT|RPAR|UNIT|AGE_POST_CMP|FRAME|MUST)$", kinds)
    )
