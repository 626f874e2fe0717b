"""Finishes clauses about measurements."""

from vtharness.contracts import rules
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import (
    ALL,
    STATISTICS,
    Clause,
    Edge,
    Misfit,
    Span,
    Tested,
    Thing,
    Times,
)
from vtharness.reasoners.builtin.events import event_rule, events_of
from vtharness.reasoners.builtin.truths import sex_named, some
from vtharness.reasoners.builtin.windows import window_of

NO_COUNT = "A count of the results that pass a test is not supported."
_OF_ONE_RESULT = STATISTICS | {"any", "all", "rise", "fall"}


def _adds_up(context: Context, thing: Thing) -> bool:
    return context.terminology.measurements[thing.concepts[0].name].adds_up


def lab_rule(context: Context, clause: Clause) -> rules.Truth:
    marks, tests = clause.marks, clause.of(Tested)
    is_coded = any(context.terminology.measurements[thing.concepts[0].name].coded for thing in clause.subjects.things)
    if is_coded and (tests or marks & (STATISTICS | {"all"})):
        raise Misfit('Its results are words. Ask for "a positive" or "a negative" one.')
    if "total" in marks and (
        marks & _OF_ONE_RESULT or not all(_adds_up(context, one) for one in clause.subjects.things)
    ):
        raise Misfit("Its results are levels, which do not add up to a total.")
    if not tests:
        if marks & (STATISTICS | {"all", "rise", "fall", "total"}):
            raise Misfit("It gives no number to compare with.")
        return event_rule(context, clause)
    if clause.of(Times) not in ([], [Times(">=", 1)]) or marks & {"days", "moments"}:
        raise Misfit(NO_COUNT)
    if len(marks & (STATISTICS | {"all", "rise", "fall"})) > 1 or any(test.of_age for test in tests):
        raise Misfit
    if marks & (STATISTICS | {"all"}) and ("any" in marks or clause.of(Times)):
        raise Misfit
    window = window_of(context, clause)
    parts = []
    for thing in clause.subjects.things:
        events = events_of(context, clause, [thing], window)
        by_sex = [(test.sex, _tested(context, events, test, clause, tests)) for test in tests]
        each = [some(ALL, [rules.Sex(sex=sex_named(sex)), rule]) if sex else rule for sex, rule in by_sex]
        parts.append(some(1, each))
    return some(clause.subjects.needed, parts)


def _tested(context: Context, events: rules.Events, test: Tested, clause: Clause, tests: list[Tested]) -> rules.Truth:
    marks, name = clause.marks, events.concepts[0].name
    units = {edge.amount.unit for one in tests for edges in one.ranges for edge in edges if edge} - {None}
    shared = next(iter(units)) if len(units) == 1 else None
    amounts = [edge.amount for one in tests for edges in one.ranges for edge in edges if edge]
    if any(not one.unit and 0 < 500 * one.number < other.number for one in amounts for other in amounts):
        raise Misfit("Its numbers seem to be on different scales. Write each in full, with its unit.")
    if direction := marks & {"rise", "fall"}:
        (lower, upper), *more = test.ranges
        if more or upper or not lower or (test.of_level and not test.glue) or test.glue == "FOR":
            raise Misfit
        relative = shared == "%"
        if relative and context.terminology.measurements[name].unit == "%":
            raise Misfit(f"A change of {name} in % could be points or a proportion.")
        by = rules.Limit(
            value=lower.amount.number,
            inclusive=lower.inclusive,
            unit=None if relative else _unit(context, name, shared),
        )
        if len(clause.of(Span)) > 1:
            raise Misfit
        within = next((span.duration for span in clause.of(Span)), None)
        return rules.Change(
            events=events,
            direction="rise" if "rise" in direction else "fall",
            by=by,
            relative=relative,
            within=within,
        )
    if test.of_summary and not marks & (STATISTICS | {"all"}):
        raise Misfit('Say "all values" or name one value, such as the most recent.')
    if test.bare or test.glue in ("BY", "FOR"):
        raise Misfit("It gives a number but no comparison, such as > or <.")

    def limit(edge: Edge | None) -> rules.Limit | None:
        if not edge:
            return None
        unit = _unit(context, name, edge.amount.unit or shared)
        return rules.Limit(value=edge.amount.number, inclusive=edge.inclusive, unit=unit)

    ranges = tuple(rules.Range(lower=limit(lower), upper=limit(upper)) for lower, upper in test.ranges)
    # One entry of urine output is what gathered since the last, so a threshold means their total.
    is_total = context.terminology.measurements[name].adds_up and not (marks & _OF_ONE_RESULT or clause.of(Times))
    if statistic := {"total"} if is_total else marks & STATISTICS:
        return rules.Compare(
            value=rules.Summary.model_validate({"events": events, "statistic": min(statistic)}), test=ranges
        )
    return rules.Results(events=events, quantifier="all" if "all" in marks else "any", test=ranges)


def _unit(context: Context, measurement: str, unit: str | None) -> str | None:
    if unit and unit != rules.ULN and unit not in context.terminology.units:
        raise Misfit
    return unit
