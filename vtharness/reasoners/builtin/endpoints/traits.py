"""Reads one covariate: a number, a truth or a category."""

import re
from contextlib import suppress

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import CalendarYear, Category, Trait
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import ON_OR_BEFORE, Window
from vtharness.documents.blocks import Text
from vtharness.knowledge.scores import score
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.context import Undecided
from vtharness.reasoners.builtin.endpoints.phrases import folded
from vtharness.reasoners.builtin.endpoints.pieces import Reader, bracketed, trimmed
from vtharness.reasoners.builtin.language import Unread
from vtharness.reasoners.builtin.truths import some

AT_BASELINE = Regex(
    r"(?i)^(?:baseline|pre-?treatment|pre-?index) |,? \(?(?:measured |assessed )?at (?:baseline|time zero|"
    r"(?:the )?index(?: date)?|cohort entry)\)?$"
)
_AS_IT_IS = Regex(
    r"(?i),? \(?(?:as an? |as |in )?(?:continuous|binary|categorical|linear|years|yes/no|indicator|male/female"
    r"|female/male"
    r"|(?:fe)?male (?:or|vs\.?|versus) (?:fe)?male)(?: variable| term| covariate)?(?:, (?:in )?years)?\)?$"
)
_NO_KINDS = 'Only the records of named drugs or diagnoses can be counted, as in "number of fills of warfarin".'
_PLAIN: dict[str, Trait] = {
    "age": rules.Age(),
    "(?:biological |recorded )?(?:sex|gender)": rules.Sex(sex="female"),
    "(?:self reported |recorded |documented |reported )?race(?: (?:/|or) ethnicity)?": Category(of="race"),
    "(?:calendar|index) (?:year|time)(?: of .*zero| of .*entry| of index.*)?": CalendarYear(),
    "year of (?:time zero|index(?: date)?|cohort entry)": CalendarYear(),
}


def is_measured(rule: object) -> bool:
    return any(one.domain == "measurement" for one in find(rule, Concept))


def in_window(rule: Trait, window: Window | None, terms: Terminology) -> Trait:
    """For the events that have none. A treatment that lasts counts if it runs at any time in it."""
    if window and isinstance(rule, rules.Score):
        return score(terms, rule.name, window) if rule == score(terms, rule.name) else rule

    def placed(events: rules.Events) -> rules.Events:
        if events.window or not window:
            return events
        lasts = all(one.name in terms.conditions and terms.conditions[one.name].lasts for one in events.concepts)
        is_overlap = lasts and window.start and isinstance(rule, rules.Exists | rules.AnyOf)
        return events.model_copy(
            update={"window": window.model_copy(update={"holds": "any_part"}) if is_overlap else window}
        )

    return rules.rewrite_outer(rule, placed)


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
        if re.match(r"(?i)(?:distinct|different|unique) (?!days|dates)", counted[1]):
            raise Unread(_NO_KINDS)
        rule = reader.rule(f"at least 2 {counted[1]}", "before")
        if not isinstance(rule, rules.Compare):
            raise Unread("Only the events of one kind can be counted.")
        return rule.value
    if (named := re.sub(r"(?i)^(?:the )?worst ", "", text)) != text and isinstance(
        value := _value(reader, named), rules.Summary
    ):
        return value.model_copy(update={"statistic": worst(reader, value)})
    try:
        return _value(reader, text) or truth_of(reader, text, is_at_baseline=text != whole)
    except Unread:
        if not _is_either(reader, text):
            raise
        return some(1, [truth_of(reader, one, is_at_baseline=text != whole) for one in text.split("/")])


def _is_either(reader: Reader, text: str) -> bool:
    """As "shock/vasopressors" is. With a number on one side, or a word that both could share, it is not."""
    sides = text.split("/")
    are_names = len(sides) > 1 and all(len(reader.language.words(one)) == 1 for one in sides)
    return are_names and not any(_value(reader, one) for one in sides)


def worst(reader: Reader, rule: Trait) -> str:
    name = find(rule, Concept)[0].name
    known = reader.context.terminology.measurements.get(name)
    if not known or not known.worst:
        raise Unread(f'The worst {name} could be the lowest or the highest. Write "lowest {name}" or "highest {name}".')
    return known.worst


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
    # After some windows, as "in the first 24 hours", a comparison would be the window's.
    for sentence in dict.fromkeys(
        (f"{text} {test}", re.sub(r" (?=(?:in|within|during) |$)", f" {test} ", f"{text} ", count=1).strip())
    ):
        with suppress(Undecided):
            match reader.rule(sentence, "before"):
                case rules.Compare(value=value):
                    return value
                case rules.Results(quantifier="any", events=events):
                    return rules.Summary(events=events, statistic="most_recent")
    return None


def truth_of(reader: Reader, text: str, is_at_baseline: bool) -> rules.Truth:
    rule = reader.rule(text, "before")
    return most_recent(rules.rewrite_outer(rule, _in_current_use)) if is_at_baseline else rule


def _in_current_use(events: rules.Events) -> rules.Events:
    """A drug at baseline is one in current use, which a site without periods of use asks about."""
    if events.window or all(one.domain != "drug" for one in events.concepts):
        return events
    return events.model_copy(update={"ongoing": True, "window": ON_OR_BEFORE})


def most_recent(rule: rules.Truth) -> rules.Truth:
    if isinstance(rule, rules.Results) and rule.quantifier == "any":
        return rules.Compare(value=rules.Summary(events=rule.events, statistic="most_recent"), test=rule.test)
    return rule
