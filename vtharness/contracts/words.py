"""Rules in plain language. Two rules that differ never get the same words."""

from vtharness.contracts import rules
from vtharness.contracts.code_words import codes as codes
from vtharness.contracts.code_words import named
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Scale
from vtharness.contracts.time import ANY_TIME, Bound, Duration, Window

_ANCHORS = {
    "time_zero": "time zero",
    "landmark_event": "the landmark's first event",
    "hospital": "the start of the index admission",
    "icu": "the start of the index ICU stay",
    "row": "that event",
    "row_end": "the end of that event",
}
_STAYS = {"hospital": "the index admission", "icu": "the index ICU stay"}
_ENCOUNTERS = {
    "hospital": "hospital admission",
    "icu": "ICU admission",
    "emergency": "emergency visit",
    "outpatient": "outpatient visit",
}
_PLACES = {
    "hospital": "in hospital",
    "icu": "in the ICU",
    "emergency": "in the emergency department",
    "outpatient": "at an outpatient visit",
}
_KINDS = {"diagnosis": "a diagnosis of ", "procedure": "the procedure ", "coded": "a record of "}
_LABELS = {
    "route": "by the route {}",
    "finding": "reported as {}",
    "admission_type": "of the type {}",
    "position": "in {} position",
}
_HOLDS = {"end": "that ends", "any_part": "with any part of it", "throughout": "lasting all the time"}
_FORMULAS = {
    "ckd_epi_2021": "computed from each creatinine by CKD-EPI 2021, with the age at time zero",
    "cockcroft_gault": "computed from each creatinine by Cockcroft-Gault, with the age at time zero",
    "bmi": "computed from each weight",
}
_PER = {None: "", "dose": " each time", "day": " a day"}
_LENGTHS = {"hours": "hours", "days": "calendar days"}
_UNTIL = {None: "", "time_zero": " up to time zero", "discharge": " up to its end"}


def number(value: float) -> str:
    return f"{value:.15g}"


def duration(length: Duration) -> str:
    return f"{length.amount} {length.unit[:-1] if abs(length.amount) == 1 else length.unit}"


def concept(one: Concept) -> str:
    name = named(one) + " or its charted record" * one.by_name
    if one.domain == "encounter":
        return _ENCOUNTERS.get(name, f"{name} encounter")
    return {"measurement": f"{name} result", "drug": name, "death": f"recorded {name}"}.get(one.domain) or _KINDS[
        one.domain
    ] + name


def _bound(bound: Bound) -> str:
    anchor, offset = _ANCHORS[bound.anchor], bound.offset
    if offset is None:
        point = anchor
    else:
        distance = f"{duration(-offset)} before" if offset.amount < 0 else f"{duration(offset)} after"
        point = f"{distance} {anchor}" if offset.is_elapsed else f"the date {distance} {anchor}"
        point = f"the date of {anchor}" if offset == Duration(amount=0, unit="days") else point
    return f"{point} ({'included' if bound.inclusive else 'not included'})"


def window(when: Window | None, centre: str = "time zero") -> str:
    if not when:
        return "with no window stated"
    parts = (
        [f"from {_bound(when.start)}"]
        if when.start
        else ["at any time"] * (bool(when.end) or not when.stay or when.stay.relation == "also")
    )
    parts += [f"up to {_bound(when.end)}"] if when.end else []
    if when.stay:
        relation = {"during": "during", "outside": "but not during", "also": "or during"}[when.stay.relation]
        parts.append(f"{relation} {_STAYS[when.stay.encounter]}")
    text = " ".join([_HOLDS[when.holds], *parts] if when.holds else parts)
    return (
        text + f", starting{' and ending' * when.ends_observed} in the observation period of {centre}" * when.observed
    )


def era(one: rules.Era) -> str:
    parts = ["early refills carried forward"] * one.stockpiling
    parts += [f"each end extended by {duration(one.grace)}"] if one.grace else []
    parts.append(f"{'further ' * bool(one.grace)}gaps of up to {duration(one.gap)} bridged")
    return f"joined into eras ({', '.join(parts)})"


def _near(near: rules.Near) -> str:
    """Inside its brackets, "that event" is the one that they follow."""
    others = near.events
    how_many = f"{'fewer than' if near.absent else 'at least'} {near.at_least} distinct {near.of or 'moments'} of"
    is_one = near.at_least == 1 and not near.of
    if is_one:
        how_many = "no event of" if near.absent else "an event of"
    where = ["in the same encounter as that event"] * near.same_encounter
    where += [window(others.window, "that event")] * (others.window != ANY_TIME)
    return f"only where there {'is' if is_one else 'are'} {how_many} [{', '.join([subject(others), *where])}]"


def subject(found: rules.Events) -> str:
    parts = [" or ".join(map(concept, found.concepts))]
    parts += ["other than the drug of the patient's own arm"] * found.other_arm
    parts += [" or ".join(found.records)] * bool(found.records)
    parts += [_LABELS[label.field].format(" or ".join(label.any_of)) for label in found.labels]
    if found.dose:
        parts.append(f"at a dose {test(found.dose.test)}{_PER[found.dose.per]}")
    if found.lasting:
        length = f"{test(found.lasting.test)} {_LENGTHS[found.lasting.unit]}"
        parts.append(f"lasting {length} and not covering time zero")
    parts += [era(found.era)] if found.era else []
    parts += ["only the first in the patient's whole record"] * found.first_ever
    parts += [f"only those with no other in the {duration(found.after_gap)} before"] if found.after_gap else []
    parts += map(_near, found.near)
    return ", ".join(parts + ["ending on or after time zero"] * found.ongoing)


def events(found: rules.Events) -> str:
    return f"{subject(found)}, {window(found.window)}"


def _limit(limit: rules.Limit, strict: str, inclusive: str) -> str:
    unit = "x the upper limit of normal" if limit.unit == rules.ULN else limit.unit
    return " ".join(filter(None, (inclusive if limit.inclusive else strict, number(limit.value), unit)))


def test(ranges: tuple[rules.Range, ...]) -> str:
    return ", or ".join(
        " and ".join(
            _limit(limit, *words)
            for limit, words in ((part.lower, ("above", "at least")), (part.upper, ("below", "at most")))
            if limit
        )
        for part in ranges
    )


def rule(one: rules.Rule) -> str:
    match one:
        case rules.Unrecordable(by_answer=True):
            return "waived by an answer, so it removes nobody"
        case rules.Unrecordable():
            return "something that no record can show"
        case rules.Exists():
            return f"at least one event: {events(one.events)}"
        case rules.Results():
            every = "every" if one.quantifier == "all" else "any"
            return f"{every} {subject(one.events)} is {test(one.test)}, {window(one.events.window)}"
        case rules.Change():
            by = _limit(one.by, "more than", "at least") + "%" * one.relative
            span = f" at most {duration(one.within)} apart" if one.within else ""
            return (
                f"a {one.direction} of {by} from one {subject(one.events)} to a later one{span}, both "
                f"{window(one.events.window)}"
            )
        case rules.Compare():
            return _comparison(one)
        case rules.Sex():
            return f"sex is {one.sex}"
        case rules.InArm():
            return f'in the arm "{one.arm}"'
        case rules.InEncounter():
            return f"{_PLACES[one.encounter]} at time zero"
        case rules.Observed():
            side = "began" if one.side == "before" else "ends"
            return (
                f"the observation period that covers time zero {side} at least {duration(one.at_least)} {one.side} it"
            )
        case rules.Not():
            return f"NOT [{rule(one.rule)}]"
        case rules.AllOf() | rules.AnyOf():
            return (" AND " if isinstance(one, rules.AllOf) else " OR ").join(f"[{rule(part)}]" for part in one.rules)
        case rules.AtLeast():
            return f"AT LEAST {one.count} OF " + ", ".join(f"[{rule(part)}]" for part in one.rules)
        case rules.IfThen():
            return f"IF [{rule(one.condition)}] THEN [{rule(one.then)}]"


def if_unknown(verdict: str | None) -> str:
    return f"; if unknown, {verdict}" if verdict else ""


def value(one: rules.Value) -> str:
    match one:
        case rules.Age():
            return "age at time zero, in completed years"
        case rules.Count():
            return f"the number of {_counted(one)}: {events(one.events)}"
        case rules.Summary():
            return f"the {one.statistic.replace('_', ' ')} {events(one.events)}"
        case rules.StayLength():
            return f"the length of {_STAYS[one.encounter]}{_UNTIL[one.until]}, in {_LENGTHS[one.unit]}"
        case rules.DaysExposed():
            return f"the number of calendar days inside the window that are covered by {events(one.events)}"
        case rules.Score():
            return f"the {one.name} score, which is {_sum(one)}"


def _counted(count: rules.Count) -> str:
    return f"distinct {count.of}" if count.of else "events"


def _sum(score: rules.Score) -> str:
    groups = (" or ".join(f"{one.points} for [{rule(one.rule)}]" for one in group) for group in score.groups)
    if score.organs:
        groups = (f"{organ}: {text}" for organ, text in zip(score.organs, groups, strict=True))
    total = " + ".join(
        f"the higher of ({text})" if len(group) > 1 else text for text, group in zip(groups, score.groups, strict=True)
    )
    return total + ", where what is unknown adds no points" * score.unknown_is_normal


def _comparison(one: rules.Compare) -> str:
    tested, passes = one.value, test(one.test)
    match tested:
        case rules.Count():
            return f"the number of {_counted(tested)} is {passes}: {events(tested.events)}"
        case rules.Summary():
            statistic = tested.statistic.replace("_", " ")
            return f"the {statistic} {subject(tested.events)} is {passes}, {window(tested.events.window)}"
        case rules.DaysExposed():
            return f"the number of calendar days covered inside the window is {passes}: {events(tested.events)}"
        case rules.Score():
            return f"the {tested.name} score is {passes}: {_sum(tested)}"
    return f"{value(tested)}, is {passes}"


def formula(scale: Scale) -> str:
    """Empty for a result that is not computed."""
    text = _FORMULAS[scale.formula] if scale.formula else ""
    text += f", and the most recent {events(scale.companion)}" if scale.companion else ""
    return text + ", for patients with no recorded one in the window" * scale.stands_in
