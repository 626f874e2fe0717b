"""Turns a draft into a rule, or refuses it. Every modifier must be used, so no word is silently dropped."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.concepts import DEATH, Code, Concept
from vtharness.contracts.protocol import FirstUse, Landmark
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Bound, Duration, Stay, Window
from vtharness.knowledge.terminology import Terminology, words_of
from vtharness.reasoners.briefs import Doubt, Setting
from vtharness.reasoners.builtin.amounts import whole
from vtharness.reasoners.builtin.drafts import (
    ALL,
    QUANTIFIERS,
    RECORDS,
    STATISTICS,
    TESTABLE,
    WEAK_PAST,
    Clause,
    Codes,
    Draft,
    Edge,
    Mark,
    Misfit,
    Span,
    Tested,
    Thing,
    Times,
    When,
    clauses,
)

_ALWAYS = frozenset(("plain", "people", "pause", "not", "never", "zero_start", "zero_landmark"))
_NOW = frozenset(("at_zero", "on_the_day", "by_zero"))
_COUNTING = frozenset(("any", "days", "moments")) | WEAK_PAST | _NOW
_ALLOWED = {
    "drug": _COUNTING | RECORDS | {"drug"},
    "coded": _COUNTING | {"diagnosis", "procedure", "drug", "received"},
    "encounter": _COUNTING | {"still"},
    "death": WEAK_PAST | _NOW,
    "lab": _COUNTING | STATISTICS | QUANTIFIERS | {"result", "rise", "fall"},
    "place": _NOW - {"by_zero"} | {"still", "any", "drug"},
    "age": _NOW,
    "adult": _NOW,
    "sex": _NOW,
    "alive": _NOW | {"still"},
    "observation": _NOW | WEAK_PAST,
    "follow_up": _NOW,
}
_PROCEDURE_NAME = re.compile(
    r"ectomy|plasty|otomy|ostomy|scopy|graphy|surg|dialysis|ventilat|bypass|graft|replacement|transplant|transfusion"
    r"|catheter|intubation|insertion|repair|stent|biopsy|intervention|centesis|nutrition|line\b|cabg|pci\b",
    re.IGNORECASE,
)
_ADULT = rules.Compare(value=rules.Age(), test=(rules.Range(lower=rules.Limit(value=18, inclusive=True)),))
_DAY_ZERO = Bound(offset=Duration(amount=0, unit="days"), inclusive=True)


class Undecided(Exception):
    """The words are understood, and leave a choice."""

    def __init__(self, doubt: Doubt) -> None:
        self.doubt = doubt


class Reader:
    def __init__(self, terminology: Terminology, setting: Setting, answers: Mapping[str, str]) -> None:
        self._terminology, self._setting, self._answers = terminology, setting, answers

    def rule(self, draft: Draft) -> rules.Truth:
        rule = self._rule(draft)
        if rule is None:
            raise Misfit("It restricts nobody. Remove it.")
        return rule

    def _rule(self, draft: Draft) -> rules.Truth | None:
        """None stands for "men or women", which is true of everyone."""
        if isinstance(draft, Clause):
            return self._clause(draft)
        if draft.operator == "not":
            return _not(self.rule(draft.members[0]))
        if draft.operator == "if":
            return rules.IfThen(condition=self.rule(draft.members[0]), then=self.rule(draft.members[1]))
        if draft.needed != ALL:
            return _some(draft.needed, [self.rule(member) for member in draft.members])
        members = [rule for member in draft.members if (rule := self._rule(member))]
        # "Adults aged 16 or over" defines the word; "adults under 65" does not.
        if any(rule != _ADULT and _has_lowest_age(rule) for rule in members) and _says_adult(draft):
            members = [rule for rule in members if rule != _ADULT]
        return _some(ALL, members) if members else None

    def _clause(self, clause: Clause) -> rules.Truth | None:
        family, marks = clause.subjects.family, {mark for mark in clause.marks if not mark.startswith("class:")}
        if family not in _ALLOWED:
            raise Misfit("It announces a list, but none follows.")
        if ("on" in marks and family == "drug") or (
            marks & {"still", "at_zero"} and family == "drug" and not self._past(clause)
        ):
            raise Misfit('Current use is not defined. Give a window, such as "in the 30 days before time zero".')
        if marks - _ALWAYS - _ALLOWED[family] or [mark.kind for mark in clause.of(Mark)].count("not") > 1:
            raise Misfit
        if clause.of(Codes) and family != "coded":
            raise Misfit
        if clause.of(Tested) and family not in TESTABLE:
            raise Misfit
        self._check_zero({mark.removeprefix("zero_") for mark in marks if mark.startswith("zero_")})
        denied = "not" in marks
        if denied and clause.subjects.needed != 1:
            raise Misfit('"No A and B" could deny each or the pair. Write "no A and no B", or "no A or B".')
        rule: rules.Truth | None = getattr(self, f"_{family}")(clause)
        if (denied and family == "lab" and "all" in marks) or (denied and rule is None):
            raise Misfit
        if (
            denied
            and family == "lab"
            and Mark("not") in clause.after
            and clause.of(Tested)
            and not marks & (STATISTICS | {"never"})
        ):
            raise Misfit('Say "no value ..." or "all values ...".')
        return _not(rule) if denied and rule else rule

    def _check_zero(self, words: set[str] | frozenset[str]) -> None:
        design = self._setting.time_zero
        if "start" in words and isinstance(design, Landmark):
            raise Misfit('In a landmark design treatment does not start at time zero. Write "time zero".')
        if "landmark" in words and isinstance(design, FirstUse):
            raise Misfit("It refers to a landmark, but time zero is the first use of a treatment.")

    # Events

    def _events_rule(self, clause: Clause) -> rules.Truth:
        subjects, (times,) = clause.subjects, clause.of(Times) or [Times(">=", 1)]
        groups = [subjects.things] if subjects.needed == 1 else [(thing,) for thing in subjects.things]
        window = self.window(clause)
        parts = [_counted(self.events(clause, group, window), times, clause.marks) for group in groups]
        return _some(1 if subjects.needed == 1 else subjects.needed, parts)

    _drug = _coded = _death = _events_rule

    def _encounter(self, clause: Clause) -> rules.Truth:
        if clause.marks & {"at_zero", "on_the_day", "still"} and not self._past(clause):
            if clause.of(Times) or clause.marks & {"days", "moments"}:
                raise Misfit
            return self._place(clause)
        return self._events_rule(clause)

    def events(self, clause: Clause, things: Sequence[Thing], window: Window | None) -> rules.Events:
        concepts = tuple(dict.fromkeys(concept for thing in things for concept in self._concepts(thing, clause)))
        is_drug = all(concept.domain == "drug" for concept in concepts)
        if clause.subjects.family == "coded" and not is_drug and "received" in clause.marks:
            if all(concept.domain == "diagnosis" for concept in concepts) and "diagnosis" not in clause.marks:
                raise Misfit
        if (
            clause.subjects.family == "coded"
            and "drug" in clause.marks
            and any(c.domain == "diagnosis" for c in concepts)
        ):
            raise Misfit
        return rules.Events(concepts=concepts, records=records(clause.marks) if is_drug else (), window=window)

    def _concepts(self, thing: Thing, clause: Clause) -> list[Concept]:
        for mark in thing.implies:
            if (
                isinstance(mark, Mark)
                and mark.kind.startswith("class:")
                and mark.kind[6:] not in self._terminology.classes
            ):
                if not all(words_of(mark.kind[6:])[0] in words_of(concept.name) for concept in thing.concepts):
                    raise Misfit
        if thing.family == "drug" and not thing.concepts:
            if not self._setting.arms:
                raise Misfit("It refers to the study drugs, which are not known yet.")
            return [concept for arm in self._setting.arms for concept in arm.events.concepts]
        if thing.concepts:
            fitting = ("LOINC", "local") if thing.family == "lab" else ("RxNorm",)
            if any(code.system not in fitting for code in thing.codes):
                raise Misfit
            return [concept.model_copy(update={"codes": thing.codes}) for concept in thing.concepts]
        trailing = [code for codes in clause.of(Codes) for code in codes.codes]
        if trailing and (thing.codes or len(clause.subjects.things) > 1):
            raise Misfit
        if codes := thing.codes or tuple(trailing):
            return self._coded_concepts(thing.name, codes, clause.marks)
        if defined := [one for one in self._setting.definitions if words_of(one.name) == words_of(thing.name)]:
            return defined
        advice = "If it is a diagnosis or procedure, give its codes"
        if suggested := self._terminology.suggested_codes(thing.name):
            advice = f"Give its codes, for example (from a model-labelled list) {_written(suggested)}"
        raise Misfit(f'"{thing.name}" is no drug or test that the skills know, and has no codes. {advice}.')

    def _coded_concepts(self, name: str, codes: tuple[Code, ...], marks: set[str]) -> list[Concept]:
        name = name or _written(codes)
        parts = re.split(r",? (?:or|and|with|without) |, |/", name)
        for part in parts if len(parts) > 1 else ():
            known = [
                code for code in self._terminology.suggested_codes(part) if code.system in {c.system for c in codes}
            ]
            if known and not any(code.overlaps(other) for code in codes for other in known):
                raise Misfit(f'None of the codes seems to be for "{part}". Give each condition its own codes.')
        if re.search(r" (?:with|without|in) ", name) and not self._terminology.suggested_codes(parts[0]):
            if re.search(r"(?<![aeiosu]s)(?<=s) (?:with|without|in) ", name):
                raise Misfit(f'"{name}" seems to say more than its codes do.')
        if " and " in name and all(self._terminology.suggested_codes(part) for part in parts):
            raise Misfit(f'"{name}" has one code list, which any one code would satisfy. Give each its own codes.')
        systems = {code.system for code in codes}
        is_procedure = "procedure" in marks or bool(systems & {"ICD10PCS", "ICD9Proc", "CPT4"})
        by_domain: dict[Any, list[Code]] = {}
        for code in codes:
            if code.system == "ICD9CM" and re.fullmatch(r"\d{3,4}", code.code) and "ICD10CM" not in systems:
                if is_procedure:
                    code = code.model_copy(update={"system": "ICD9Proc"})
                elif _PROCEDURE_NAME.search(name) and "diagnosis" not in marks:
                    raise Misfit(
                        f'ICD-9 {code.code} could be a diagnosis or a procedure. Write its dot, or "procedure".'
                    )
            by_domain.setdefault(_domain(code, marks), []).append(code)
        return [Concept(domain=domain, name=name, codes=tuple(found)) for domain, found in by_domain.items()]

    # Windows

    def _past(self, clause: Clause) -> bool:
        return bool(clause.of(When) or clause.marks & WEAK_PAST)

    def window(self, clause: Clause, of_arm: bool = False) -> Window | None:
        marks = clause.marks
        window = None
        for when in dict.fromkeys(clause.of(When)):
            if when.needs == "negation" and "not" not in marks:
                raise Misfit('"For" so many days is a length of treatment, which is not supported. Write "in".')
            if "assignment" in when.zero_words and not of_arm:
                raise Misfit
            if "earlier_stay" in when.zero_words and clause.subjects.family != "coded":
                raise Misfit
            self._check_zero(when.zero_words)
            window = _merged(window, self._directed(when))
        if marks & WEAK_PAST:
            window = _in_the_past(window, "history" in marks)
        elif window and window.stay and window.stay.relation != "during" and not window.bounds:
            raise Misfit
        elif not window and "by_zero" in marks:
            window = ON_OR_BEFORE
        elif not window and "on_the_day" in marks and not marks & {"most_recent"}:
            window = Window(start=_DAY_ZERO, end=_DAY_ZERO)
        return window and self._anchored(window)

    def _directed(self, when: When) -> Window:
        if not when.undirected:
            return when.window
        later = Bound(offset=when.undirected, inclusive=True)
        options = {
            "before": when.window,
            "after": Window(start=Bound(inclusive=False), end=later),
            "before or after": Window(start=when.window.start, end=later),
        }
        if self._answers.get("direction") not in options:
            text = "The window has no direction. A window after time zero lets the future decide who is eligible."
            raise Undecided(Doubt(topic="direction", text=text, options=tuple(options), default="before"))
        return options[self._answers["direction"]]

    def _anchored(self, window: Window) -> Window:
        """In a landmark study, "ICU admission" is the admission that time zero is counted from."""
        design = self._setting.time_zero
        kinds = [concept.name for concept in design.anchor.concepts] if isinstance(design, Landmark) else []
        moved = {
            side: bound.model_copy(update={"anchor": "landmark_event"})
            for side in ("start", "end")
            if (bound := getattr(window, side)) and [bound.anchor] == kinds
        }
        return window.model_copy(update=moved)

    # Values

    def _lab(self, clause: Clause) -> rules.Truth:
        marks, tests = clause.marks, clause.of(Tested)
        if not tests:
            if marks & (STATISTICS | {"all", "rise", "fall"}):
                raise Misfit("It gives no number to compare with.")
            return self._events_rule(clause)
        if clause.of(Times) not in ([], [Times(">=", 1)]) or marks & {"days", "moments"}:
            raise Misfit("A count of the results that pass a test is not supported.")
        if len(marks & (STATISTICS | {"all", "rise", "fall"})) > 1 or any(test.of_age for test in tests):
            raise Misfit
        if marks & (STATISTICS | {"all"}) and ("any" in marks or clause.of(Times)):
            raise Misfit
        window = self.window(clause)
        parts = []
        for thing in clause.subjects.things:
            events = self.events(clause, [thing], window)
            by_sex = [(test.sex, self._tested(events, test, clause, tests)) for test in tests]
            each = [_some(ALL, [rules.Sex(sex=_sex(sex)), rule]) if sex else rule for sex, rule in by_sex]
            parts.append(_some(1, each))
        return _some(clause.subjects.needed, parts)

    def _tested(self, events: rules.Events, test: Tested, clause: Clause, tests: list[Tested]) -> rules.Truth:
        marks, name = clause.marks, events.concepts[0].name
        units = {edge.amount.unit for one in tests for edges in one.ranges for edge in edges if edge} - {None}
        shared = next(iter(units)) if len(units) == 1 else None
        if direction := marks & {"rise", "fall"}:
            (lower, upper), *more = test.ranges
            if more or upper or not lower or (test.of_level and not test.glue) or test.glue == "FOR":
                raise Misfit
            relative = shared == "%"
            if relative and self._terminology.measurements[name].unit == "%":
                raise Misfit(f"A change of {name} in % could be points or a proportion.")
            by = rules.Limit(
                value=lower.amount.number,
                inclusive=lower.inclusive,
                unit=None if relative else self._unit(name, shared),
            )
            (within,) = [span.duration for span in clause.of(Span)] or [None]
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
            unit = self._unit(name, edge.amount.unit or shared)
            return rules.Limit(value=edge.amount.number, inclusive=edge.inclusive, unit=unit)

        ranges = tuple(rules.Range(lower=limit(lower), upper=limit(upper)) for lower, upper in test.ranges)
        if statistic := marks & STATISTICS:
            return rules.Compare(
                value=rules.Summary.model_validate({"events": events, "statistic": min(statistic)}), test=ranges
            )
        return rules.Results(events=events, quantifier="all" if "all" in marks else "any", test=ranges)

    def _unit(self, measurement: str, unit: str | None) -> str | None:
        if unit and unit != rules.ULN and unit not in self._terminology.units:
            raise Misfit
        return unit

    # States at time zero

    def _now(self, clause: Clause) -> None:
        if clause.of(When):
            raise Misfit

    def _age(self, clause: Clause) -> rules.Truth:
        self._now(clause)
        parts: list[rules.Truth] = [rules.Sex(sex=_sex(thing.name)) for thing in clause.subjects.things if thing.name]
        tests = clause.of(Tested)
        if not tests or any(test.bare or test.glue in ("BY", "FOR") for test in tests):
            raise Misfit
        by_sex = []
        for test in tests:
            edges = [edge for pair in test.ranges for edge in pair if edge]
            if any(edge.amount.unit not in (None, "age", "years") for edge in edges):
                raise Misfit("Age is counted in years.")
            ranges = tuple(rules.Range(lower=_plain(lower), upper=_plain(upper)) for lower, upper in test.ranges)
            aged = rules.Compare(value=rules.Age(), test=ranges)
            by_sex.append(_some(ALL, [rules.Sex(sex=_sex(test.sex)), aged]) if test.sex else aged)
        return _some(ALL, [*parts, _some(1, by_sex)])

    def _adult(self, clause: Clause) -> rules.Truth:
        self._now(clause)
        parts = [self._age(clause)] if clause.of(Tested) else []
        return _some(ALL, parts if any(map(_has_lowest_age, parts)) else [_ADULT, *parts])

    def _sex(self, clause: Clause) -> rules.Truth | None:
        self._now(clause)
        sexes = {thing.name for thing in clause.subjects.things}
        return None if len(sexes) > 1 or "any" in sexes else rules.Sex(sex=_sex(min(sexes)))

    def _alive(self, clause: Clause) -> rules.Truth:
        self._now(clause)
        return rules.Not(rule=rules.Exists(events=rules.Events(concepts=(DEATH,), window=ON_OR_BEFORE)))

    def _place(self, clause: Clause) -> rules.Truth:
        if clause.of(When):
            raise Misfit('Being in a unit is tested at time zero. For a window, write "an admission in ...".')
        kinds = [rules.InEncounter.model_validate({"encounter": thing.name}) for thing in clause.subjects.things]
        return _some(clause.subjects.needed, kinds)

    def _observation(self, clause: Clause) -> rules.Truth:
        windows = {when.window for when in clause.of(When)}
        after = bool(windows) and windows <= {Window(start=Bound(inclusive=inclusive)) for inclusive in (True, False)}
        if not after and not windows <= {BEFORE, ON_OR_BEFORE}:
            raise Misfit
        is_follow_up = clause.subjects.family == "follow_up"
        if not windows and not clause.marks & (WEAK_PAST | _NOW) and not is_follow_up:
            raise Misfit("It does not say whether the observation comes before or after time zero.")
        tests = clause.of(Tested)
        if len(tests) != 1 or len(tests[0].ranges) > 1 or all(tests[0].ranges[0]):
            raise Misfit
        lower, upper = tests[0].ranges[0]
        edge = lower or upper
        assert edge
        unit, strictly_more = edge.amount.unit, edge.inclusive != bool(lower)
        if unit not in ("days", "weeks", "months", "years") or (strictly_more and unit != "days"):
            raise Misfit
        length = Duration.model_validate({"amount": whole(edge.amount.number) + strictly_more, "unit": unit})
        observed = rules.Observed(
            side="after" if after or (is_follow_up and not windows) else "before", at_least=length
        )
        return observed if lower else rules.Not(rule=observed)

    _follow_up = _observation


def records(marks: set[str]) -> tuple[rules.Record, ...]:
    """ "Received a prescription" is an order: "received" yields to any more exact word."""
    exact = tuple(record for record in ("given", "ordered", "dispensed") if record in marks)
    if len(exact) > 1:
        raise Misfit("It speaks both of doses given and of orders. Keep one.")
    return exact or (("given",) if "received" in marks else ())


def _domain(code: Code, marks: set[str]) -> str:
    if code.system == "SNOMED":
        return "procedure" if "procedure" in marks else "diagnosis" if "diagnosis" in marks else "coded"
    domains = {"ICD9CM": "diagnosis", "ICD10CM": "diagnosis", "RxNorm": "drug", "LOINC": "measurement"}
    if code.system == "local":
        raise Misfit("A local code needs the name of a known test before it.")
    return domains.get(code.system, "procedure")


def _written(codes: Sequence[Code]) -> str:
    systems = dict.fromkeys(code.system for code in codes)
    names = {"ICD10CM": "ICD-10", "ICD9CM": "ICD-9"}
    return "; ".join(
        f"{names.get(system, system)} "
        + ", ".join(code.code + (f"-{code.through}" if code.through else "") for code in codes if code.system == system)
        for system in systems
    )


def _merged(window: Window | None, other: Window) -> Window:
    if not window:
        return other
    if (
        other.start
        and other.start == window.start
        and other.end
        and other.end.offset
        and window.end
        and not window.end.offset
    ):
        # "in the 30 days before (day -30 to day -1)": the days are the more exact wording.
        if other.end.offset == Duration(amount=0 if window.end.inclusive else -1, unit="days"):
            return Window(start=window.start, end=other.end, stay=window.stay)
    fields = {}
    for field in ("start", "end", "stay"):
        mine, theirs = getattr(window, field), getattr(other, field)
        if mine and theirs and mine != theirs:
            raise Misfit("It has two windows that differ.")
        fields[field] = mine or theirs
    if window.bounds and other.bounds and len(window.bounds) + len(other.bounds) == 2 and window.end != other.end:
        if {bound.anchor for bound in window.bounds + other.bounds} == {"time_zero"} and not any(
            b.offset for b in window.bounds + other.bounds
        ):
            raise Misfit
    return Window(**fields)


def _in_the_past(window: Window | None, is_history: bool) -> Window:
    if not window:
        return BEFORE
    if window.end:
        if window.end.anchor == "time_zero" and window.end.offset and window.end.offset.amount > 0:
            raise Misfit("It speaks of the past, but its window ends after time zero.")
        return window
    if window.start or (window.stay == Stay(relation="during") and is_history):
        raise Misfit("It speaks of the past, but its window runs on after time zero.")
    return window.model_copy(update={"end": BEFORE.end})


def _counted(events: rules.Events, times: Times, marks: set[str]) -> rules.Truth:
    if times in (Times(">=", 1), Times(">", 0)):
        return rules.Exists(events=events)
    limit = rules.Limit(value=times.number, inclusive="=" in times.operator)
    count = rules.Count(events=events, of="days" if "days" in marks else "moments" if "moments" in marks else None)
    return rules.Compare(
        value=count, test=(rules.Range(lower=limit) if ">" in times.operator else rules.Range(upper=limit),)
    )


def _some(needed: int | None, members: Sequence[rules.Truth]) -> rules.Truth:
    if needed == 0:
        return _not(_some(1, members))
    if len(members) == 1 and needed in (1, ALL, None):
        return members[0]
    if needed is None:
        raise Misfit('Its parts are joined only by commas. Add "and" or "or".')
    if needed not in (1, ALL):
        return rules.AtLeast(count=needed, rules=tuple(members))
    kind = rules.AnyOf if needed == 1 else rules.AllOf
    flat = tuple(dict.fromkeys(part for rule in members for part in (rule.rules if isinstance(rule, kind) else [rule])))
    return kind(rules=flat) if len(flat) > 1 else flat[0]


def _not(rule: rules.Truth) -> rules.Truth:
    return rule.rule if isinstance(rule, rules.Not) else rules.Not(rule=rule)


def _plain(edge: Edge | None) -> rules.Limit | None:
    return rules.Limit(value=edge.amount.number, inclusive=edge.inclusive) if edge else None


def _sex(name: str) -> Any:
    if name == "any":
        raise Misfit
    return name


def _has_lowest_age(rule: rules.Truth) -> bool:
    if isinstance(rule, rules.AllOf):
        return any(map(_has_lowest_age, rule.rules))
    return (
        isinstance(rule, rules.Compare) and isinstance(rule.value, rules.Age) and all(part.lower for part in rule.test)
    )


def _says_adult(draft: Draft) -> bool:
    return any(clause.subjects.family == "adult" for clause in clauses(draft))
