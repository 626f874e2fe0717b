"""The parts of an outcome's rule: which can be the event, what each is called, and when none can happen any more."""

from typing import TypeVar

from vtharness.contracts import rules, words
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.time import Bound, Window

T = TypeVar("T")


def within(rule: T, window: Window) -> T:
    return rules.rewrite_outer(rule, lambda events: events.model_copy(update={"window": window}))


def is_one_history(events: rules.Events) -> bool:
    """Whether a row of one of its concepts can keep a row of another from counting."""
    return bool(events.first_ever or events.after_gap or events.era)


def alternatives(rule: rules.Truth) -> list[rules.Truth]:
    """The parts of which any one makes the rule true, in the order written."""
    if isinstance(rule, rules.AnyOf):
        return [one for part in rule.rules for one in alternatives(part)]
    if isinstance(rule, rules.Exists) and not is_one_history(rule.events):
        return [
            rules.Exists(events=rule.events.model_copy(update={"concepts": (one,)})) for one in rule.events.concepts
        ]
    return [rule]


def name(rule: rules.Truth) -> str:
    """Short, so two rules may share one."""
    named = " or ".join(dict.fromkeys(one.name for events in rules.outer_events(rule) for one in events.concepts))
    match rule:
        case rules.Exists():
            return named
        case rules.Results():
            return f"{named} {words.test(rule.test)}"
        case rules.Change():
            return f"a {rule.direction} in {named}"
        case rules.Compare(value=rules.Count()):
            return f"{named}, {words.test(rule.test)} times"
        case rules.AnyOf() | rules.AllOf():
            return (" and " if isinstance(rule, rules.AllOf) else " or ").join(map(name, rule.rules))
        case rules.AtLeast():
            return f"at least {rule.count} of {', '.join(map(name, rule.rules))}"
    return words.rule(rule)


def names(parts: list[rules.Truth]) -> list[str]:
    """They all differ."""
    said = [name(one) for one in parts]
    return [f"{one} (part {place})" if said.count(one) > 1 else one for place, one in enumerate(said, start=1)]


def up_to(start: Bound) -> Bound:
    """The end of the time before it."""
    return start.model_copy(update={"inclusive": not start.inclusive})


def used_up(rule: object, start: Bound, is_dated: bool) -> rules.Truth | None:
    """True of a patient whose first-ever events before `start` leave the rule no way to come true. None if nobody.

    A rule that dates nothing may look before the start of risk, and an event there does it no harm.
    """
    match rule:
        case rules.AnyOf() | rules.AllOf() | rules.AtLeast():
            parts = tuple(filter(None, (used_up(part, start, is_dated) for part in rule.rules)))
            enough = len(rule.rules) - needed(rule) + 1
            if len(parts) < enough:
                return None
            return rules.AtLeast(count=enough, rules=parts) if len(parts) > 1 else parts[0]
        case rules.Exists() | rules.Results() if rule.events.first_ever and rule.events.concepts != (DEATH,):
            window = rule.events.window
            if is_dated or (window and window.start == start and not window.stay):
                earlier = Window(end=up_to(start), holds="end" if window and window.holds else None)
                return rules.Exists(events=rule.events.model_copy(update={"near": (), "window": earlier}))
    return None


def needed(rule: rules.AnyOf | rules.AllOf | rules.AtLeast) -> int:
    """How many of its parts must hold."""
    if isinstance(rule, rules.AtLeast):
        return rule.count
    return len(rule.rules) if isinstance(rule, rules.AllOf) else 1
