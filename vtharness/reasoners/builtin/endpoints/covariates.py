"""Reads a list of covariates."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from vtharness.contracts import rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import CalendarYear, Covariate, Trait
from vtharness.contracts.joining import with_window
from vtharness.contracts.time import ON_OR_BEFORE, Window
from vtharness.documents.blocks import Text
from vtharness.reasoners.builtin.context import Undecided
from vtharness.reasoners.builtin.endpoints.phrases import folded
from vtharness.reasoners.builtin.endpoints.pieces import Reader, bracketed, trimmed
from vtharness.reasoners.builtin.language import Unread

T = TypeVar("T")

LEAVE_OUT = "leave it out"
AT_BASELINE = re.compile(
    r"(?i)^(?:baseline|pre-?treatment|pre-?index) |,? \(?(?:measured |assessed )?at (?:baseline|time zero|"
    r"(?:the )?index(?: date)?|cohort entry)\)?$"
)
_GROUP = (
    r"(?:(?:the|following|other|all|baseline|prior|previous|concomitant|concurrent|clinical|key|patient|and) )*"
    r"(?:(?:socio-?)?demographics?|co-?morbid(?:ity|ities)|conditions|diagnoses|medical history|(?:co-?)?medications?"
    r"|meds"
    r"|drugs|treatments|labs?|laboratory|vitals|vital signs|measurements|procedures|(?:illness |disease )?severity"
    r"|(?:health ?care )?(?:utili[sz]ation|use)|covariates|confounders)"
    r"(?: (?:characteristics|variables|factors|values|results|tests|use))?"
)
_CATEGORY = re.compile(rf"(?i){_GROUP}(?: and {_GROUP})?(?=$|[ ,(])")
_MEASURED = re.compile(
    r"(?i)^[ ,(]*(?:(?:all|each|both|are|is|were|will be|measured|assessed|recorded|ascertained|defined) )*"
)
_AS_IT_IS = re.compile(
    r"(?i),? \(?(?:as an? |as |in )?(?:continuous|binary|linear|years|yes/no|indicator|male/female|female/male"
    r"|(?:fe)?male (?:or|vs\.?|versus) (?:fe)?male)(?: variable| term| covariate)?(?:, (?:in )?years)?\)?$"
)
_PLAIN: dict[str, Trait] = {
    "age": rules.Age(),
    "(?:biological |recorded )?(?:sex|gender)": rules.Sex(sex="female"),
    "(?:calendar|index) (?:year|time)(?: of .*zero| of .*entry| of index.*)?": CalendarYear(),
    "year of (?:time zero|index(?: date)?|cohort entry)": CalendarYear(),
}
_ONLY_VALUES, _EVERY, _NO_OTHER = "only the measurements", "every covariate", "none of them"


def covariates_of(reader: Reader, item: Text) -> list[Covariate]:
    """`item.text` is a list, or with sub-items their heading."""
    return list(_listed(reader, item, None))


def alone(reader: Reader, kind: str, name: str, read: Callable[[], T], default: str | None = None) -> T | None:
    """What cannot be read is asked about by itself. None if it is to be left out."""
    try:
        return read()
    except Undecided as undecided:
        doubt = undecided.doubt
        topic = doubt.topic if doubt.options else f"{kind} {name}"
        if reader.context.answers.get(topic) == LEAVE_OUT:
            return None
        update = {"topic": topic, "text": f'The {kind} "{name}": {doubt.text}', "options": (*doubt.options, LEAVE_OUT)}
        raise Undecided(doubt.model_copy(update=update | {"default": doubt.default or default})) from None


def window_in(reader: Reader, text: str) -> Window | None:
    """Of "all measured in the year before time zero"."""
    text = trimmed(_MEASURED.sub("", text))
    text = text.removesuffix(")") if text.count(")") > text.count("(") else text
    return reader.window(text) if text else None


def is_category(text: str) -> bool:
    found = _CATEGORY.match(text)
    return bool(found and re.match(r" ?[:(]", text[found.end() :]))


def _heading(reader: Reader, text: str) -> tuple[bool, Window | None]:
    """Whether it only names a kind of covariate, and the window that it gives them."""
    category = _CATEGORY.match(text)
    rest = AT_BASELINE.sub("", " " + text[category.end() if category else 0 :].strip()).strip(" :")
    window = window_in(reader, rest)
    return not rest or bool(window), window


def _listed(reader: Reader, item: Text, window: Window | None) -> Iterator[Covariate]:
    text = trimmed(item.text)
    if item.children:
        is_heading, own = _heading(reader, text)
        if not is_heading:
            yield from _read(reader, [item], window)
        for child in item.children if is_heading else ():
            yield from _listed(reader, child, own or window)
        return
    groups = reader.split(text, "SEMICOLON")
    if len(groups) > 1 and any(map(is_category, groups)):
        yield from (one for group in groups for one in _listed(reader, Text(group), window))
        return
    label, rest = reader.partition(text, "COLON")
    if rest and (heading := _heading(reader, label))[0]:
        yield from _listed(reader, Text(rest), heading[1] or window)
        return
    if shared := next(
        (one for one in reader.outermost(text) if one.type == "COMMA" and window_in(reader, text[one.end :])), None
    ):
        if len(reader.listed(text[: shared.start])) > 1:
            text, window = text[: shared.start], window_in(reader, text[shared.end :])
    yield from _read(reader, [Text(one) for one in reader.listed(text)], window)


def _read(reader: Reader, items: list[Text], window: Window | None) -> list[Covariate]:
    found: list[Covariate] = []
    last: Covariate | None = None
    for item in items:
        name, last = trimmed(item.text), None
        label, inside = bracketed(name)
        if inside and (heading := _heading(reader, label))[0] and not item.children:
            found += _listed(
                reader, Text(re.sub(r"(?i)^(?:including|namely|i\.e\.),? ", "", inside)), heading[1] or window
            )
        elif rule := alone(reader, "covariate", name, lambda item=item: trait_of(reader, item)):  # type: ignore[misc]
            found.append(last := Covariate(name=re.sub(r"(?i)^(?:the|an?) ", "", name), rule=rule))
    if last and not window:
        found = [*_sharing(reader, found[:-1], last), last]
    return [with_window(one, window) for one in found]


def _sharing(reader: Reader, earlier: list[Covariate], last: Covariate) -> list[Covariate]:
    """A window at the end of a list holds for every member, unless another has one of its own."""
    windows = find(last, Window)
    if len(windows) != 1 or not windows[0].start or any(one.start for one in find(earlier, Window)):
        return earlier
    undated = [one for one in earlier if any(not events.window for events in find(one, rules.Events))]
    if undated and (_is_measured(last) or any(AT_BASELINE.search(one.name) for one in undated)):
        values = list(filter(_is_measured, undated))
        shares = {_EVERY: undated, _NO_OTHER: []} | ({_ONLY_VALUES: values} if values and values != undated else {})
        names = ", ".join(f'"{one.name}"' for one in undated)
        why = f'The window of "{last.name}" ends the list. For which of these does it hold too: {names}?'
        usual = _EVERY if values == undated or not _is_measured(last) else _ONLY_VALUES if values else _NO_OTHER
        undated = shares[reader.chosen("window of the list", why, *sorted(shares, key=usual.__ne__), default=usual)]
    return [with_window(one, windows[0]) if one in undated else one for one in earlier]


def _is_measured(covariate: Covariate) -> bool:
    return any(one.domain == "measurement" for one in find(covariate, Concept))


def trait_of(reader: Reader, item: Text) -> Trait:
    if item.children:
        return reader.rule(item.whole(), "before")
    whole = _AS_IT_IS.sub("", trimmed(item.text))
    text = _AS_IT_IS.sub("", AT_BASELINE.sub("", whole))
    for pattern, plain in _PLAIN.items():
        if re.fullmatch(pattern, folded(text)):
            return plain
    if re.search(
        r"(?i)\b(?:groups?|bands?|categor\w+|quartiles|quintiles|tertiles|deciles|splines?|squared|log)\b", text
    ):
        raise Unread(
            'A covariate is one number, or true or false. Write "age" or "age 65 or older", and ask for splines in a '
            "sentence of their own."
        )
    if counted := re.match(
        r"(?i)(?:the )?(?:total )?(?:number|count) of (?:distinct (?=hospital|admis|visit)|separate )?(.*)", text
    ):
        rule = reader.rule(f"at least 2 {counted[1]}", "before")
        if not isinstance(rule, rules.Compare):
            raise Unread("Only the events of one kind can be counted.")
        return rule.value
    return _value(reader, text) or truth_of(reader, text, is_at_baseline=text != whole)


def _value(reader: Reader, text: str) -> rules.Value | None:
    """A value is what the grammar would compare with a number."""
    if reader.has(text, "CMP", "POST_CMP", "AGE_CMP", "AGE_POST_CMP", "BETWEEN", "NOT", "MISSING") or re.match(
        r"(?i)any ", text
    ):
        return None
    name, unit = bracketed(text)
    text = name if unit and unit.casefold() in {one.casefold() for one in reader.context.terminology.units} else text
    is_a_stay = re.search(r"(?i)\bstay\b", text)
    if is_a_stay:
        text = re.sub(r"(?i) \((?:in )?days\)$|,? in days$", "", text)
        text = re.sub(r"(?i)(?<=stay) (?:before|up to|until) (?:time zero|(?:the )?index(?: date)?)$", " so far", text)
    test = "above 1 day" if is_a_stay else "above 1"
    with suppress(Undecided):
        match reader.rule(f"{text} {test}", "before"):
            case rules.Compare(value=value):
                return value
            case rules.Results(quantifier="any", events=events):
                return rules.Summary(events=events, statistic="most_recent")
    return None


def truth_of(reader: Reader, text: str, is_at_baseline: bool) -> rules.Truth:
    rule = reader.rule(text, "before")
    return most_recent(rewrite(rule, rules.Events, _in_current_use)) if is_at_baseline else rule


def _in_current_use(events: rules.Events) -> rules.Events:
    """A drug at baseline is one in current use, which a site without periods of use asks about."""
    if events.window or all(one.domain != "drug" for one in events.concepts):
        return events
    return events.model_copy(update={"ongoing": True, "window": ON_OR_BEFORE})


def most_recent(rule: rules.Truth) -> rules.Truth:
    if isinstance(rule, rules.Results) and rule.quantifier == "any":
        return rules.Compare(value=rules.Summary(events=rule.events, statistic="most_recent"), test=rule.test)
    return rule
