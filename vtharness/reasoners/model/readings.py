"""Turns a model's filled form into the contract of one passage, holding each claim against the passage's words."""

import ast
from collections.abc import Mapping
from datetime import date
from typing import Any, get_args

from vtharness.contracts import limits, rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.protocol import Arm, FirstUse, Landmark, Period
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Bound, Duration, EncounterKind, Stay, Window
from vtharness.knowledge.scores import score
from vtharness.knowledge.terminology import words_of
from vtharness.reasoners import briefs
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.windows import directed
from vtharness.reasoners.model import forms, omissions, polarity, qualifying, timing, unheld
from vtharness.reasoners.model.amounts import Amounts
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.evidence import check_claims
from vtharness.reasoners.model.passage import Passage, terms_in
from vtharness.reasoners.model.things import concept_of

_OF_RESULTS = ("any_result", "all_results", "most_recent", "first", "lowest", "highest", "mean", "rise", "fall")
_UNTIL = {"stay_length": None, "stay_so_far": "time_zero", "whole_stay": "discharge"}
_PER = {"dose": None, "each_dose": "dose", "daily_dose": "day"}
_SWITCHES = {"current_use": "ongoing", "other_study_drug": "other_arm"}
_USES = {
    "things": ("exists", "count", "in_encounter", *_OF_RESULTS, *_UNTIL),
    "window": ("exists", "count", "score", *_OF_RESULTS),
    "limits": ("count", "age", "score", *_OF_RESULTS, *_UNTIL),
    "qualifiers": ("exists", "count"),
    "score": ("score",),
    "span": ("rise", "fall", "observed_before", "observed_after"),
}
_DURING = Stay(relation="during")
_COMPARATOR = {"comparator", "comparison", "control", "reference"}
RELATIVE = "% of the earlier result"


def checked(
    form: forms.Reading, passage: Passage, answers: Mapping[str, str], clarified: str, reader: type["Reader"]
) -> briefs.Proposal:
    """Raises what the words contradict, and leaves on the passage what they do not show."""
    passage.note_left_out(form.left_out)
    amounts = Amounts(passage.words, passage.terms, passage.unverified, passage.lexed(clarified))
    reading = reader(passage, amounts, answers).read(form)
    check_claims(form, passage)
    if find(reading, rules.Unrecordable):
        return reading
    named = omissions.in_names(form, passage)
    omissions.check_nothing_is_lost(form, reading, passage, named)
    amounts.close([*(passage.words[place].text for place in named), *(code.code for code in find(reading, Code))])
    passage.unverified += timing.doubts_of_all(find(qualifying.as_worded(reading), Window), passage.words)
    passage.unverified += (f'it makes no use of "{words}"' for words in qualifying.lost(reading, passage))
    passage.unverified += unheld.doubts(qualifying.as_worded(reading), passage)
    if isinstance(reading, briefs.CriterionReading) and not isinstance(reading.rule, rules.Unrecordable):
        said = [word for place, word in enumerate(passage.words) if place not in named or word.type == "TERM"]
        passage.unverified += polarity.doubts(qualifying.as_worded(reading.rule), said, amounts.has_zero)
    return reading


def passage_of(task: briefs.ReadTask, form: forms.Reading, language: Language) -> Passage:
    return Passage(task, (*form.left_out, getattr(form, "if_unknown_quote", "")), language)


class Reader:
    """`endpoints.EndpointReader` builds on its spans, windows, tests and logic."""

    def __init__(self, passage: Passage, amounts: Amounts, answers: Mapping[str, str]) -> None:
        self._passage, self._amounts, self._answers = passage, amounts, answers

    def read(self, form: forms.Reading) -> briefs.Proposal:
        match form:
            case forms.CriterionForm():
                return self._criterion(form)
            case forms.ArmsForm():
                return self._arms(form)
        assert isinstance(form, forms.TimeZeroForm)
        return self._time_zero(form)

    def _span(self, span: forms.Span, op: str = "<=") -> Duration | None:
        if span.unit == "none":
            if span.amount:
                raise Fault(f"The amount {span.amount} needs a unit.")
            return None
        length = Duration(amount=span.amount, unit=span.unit)
        self._amounts.duration(length, op)
        return length

    def _window(self, window: forms.Window) -> Window | None:
        if window.kind == "not stated":
            if window.start.at != "open" or window.end.at != "open" or window.stay != "none":
                raise Fault('A window with an edge or a stay has the kind "stated".')
            return None
        start, end = (
            None if edge.at == "open" else Bound(anchor=edge.at, offset=self._span(edge), inclusive=edge.inclusive)
            for edge in (window.start, window.end)
        )
        if window.kind == "no direction":
            if not start or not start.offset or start.offset.amount >= 0:
                raise Fault('Write a window with no direction as if it said "before".')
            return directed(self._answers, Window(start=start, end=BEFORE.end), -start.offset)
        relation, _, encounter = window.stay.partition(" ")
        stay = Stay.model_validate({"relation": relation, "encounter": encounter}) if encounter else None
        found = Window(start=start, end=end, stay=stay)
        self._passage.unverified += timing.doubts(found, self._passage.words)
        return found

    def _events(
        self, things: tuple[forms.Thing, ...], record: forms.Stated = "not stated", window: forms.Window | None = None
    ) -> rules.Events:
        concepts = tuple(dict.fromkeys(concept_of(thing, self._passage) for thing in things))
        has_drug = any(concept.domain == "drug" for concept in concepts)
        return rules.Events(
            concepts=concepts,
            records=_records(record) if has_drug else (),
            window=self._window(window) if window else None,
        )

    def _arms(self, form: forms.ArmsForm) -> briefs.ArmsReading:
        text = self._passage.text
        arms = (
            Arm(
                name=" ".join(one.name.split()),
                text=text,
                events=self._qualified(self._events(one.things, one.record), one.qualifiers),
            )
            for one in form.arms
        )
        is_reference = form.is_comparator and bool(_COMPARATOR & set(words_of(text)))
        return briefs.ArmsReading(arms=tuple(arms), is_reference=is_reference)

    def _time_zero(self, form: forms.TimeZeroForm) -> briefs.TimeZeroReading:
        try:
            days = [date.fromisoformat(day) if day else None for day in (form.first_date, form.last_date)]
        except ValueError:
            raise Fault("A date is written as YYYY-MM-DD.") from None
        period = Period(first=days[0], last=days[1]) if any(days) else None
        self._amounts.period(*days)
        after, washout, observed = (
            self._span(form.after),
            self._span(form.washout, ">="),
            self._span(form.prior_observation, ">="),
        )
        design: FirstUse | Landmark
        if form.design == "landmark":
            if washout or observed or not after:
                raise Fault("A landmark needs `after`, and has no washout or prior observation.")
            if not after.amount:
                raise Fault("A landmark lies some time after its event. For time zero at the event itself, reword.")
            design = Landmark(anchor=self._events(form.anchor, form.anchor_record), after=after, period=period)
        elif form.anchor or after:
            raise Fault("A first use has no anchor and no `after`. The arms say which drugs count.")
        else:
            design = FirstUse(period=period, washout=washout, prior_observation=observed, tie=form.tie)
        if washout and observed and washout != observed:
            self._passage.unverified += timing.doubts_of_washout(washout, observed, self._passage.words)
        # The arms must have each drug that these words name.
        drugs = [
            one for one in terms_in(self._passage.words) if one.domain == "drug" and one not in find(design, Concept)
        ]
        return briefs.TimeZeroReading(time_zero=design, mentions=tuple(drugs), records=_records(form.record))

    def _criterion(self, form: forms.CriterionForm) -> briefs.CriterionReading:
        verdict = None if form.if_unknown == "not stated" else form.if_unknown
        if any(test.kind == "unrecordable" for test in form.tests):
            if len(form.tests) > 1:
                raise Fault("Only a whole criterion is unrecordable. Put a part that is in left_out.")
            return briefs.CriterionReading(rule=rules.Unrecordable())
        tests = {test.id: self._test(test) for test in form.tests}
        if len(tests) < len(form.tests):
            raise Fault("Two tests have one id.")
        try:
            tree = ast.parse(form.logic.strip().lower(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise Fault("The logic cannot be parsed.") from None
        if idle := tests.keys() - {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}:
            raise Fault(f"The logic does not use the test {min(idle)}.")
        rule = self._logic(tree, tests, 0)
        return briefs.CriterionReading(rule=rule, if_unknown=verdict)

    def _logic(self, node: ast.expr, tests: Mapping[str, rules.Truth], depth: int) -> rules.Truth:
        def each(nodes: list[ast.expr]) -> tuple[rules.Truth, ...]:
            return tuple(self._logic(one, tests, depth + 1) for one in nodes)

        match node if depth <= limits.NESTING else None:
            case ast.Name(id=name) if name in tests:
                return tests[name]
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return rules.Not(rule=each([operand])[0])
            case ast.BoolOp(op=op, values=values):
                return rules.AllOf(rules=each(values)) if isinstance(op, ast.And) else rules.AnyOf(rules=each(values))
            case ast.Call(func=ast.Name(id="if_then"), args=[condition, then], keywords=[]):
                return rules.IfThen(condition=each([condition])[0], then=each([then])[0])
            case ast.Call(func=ast.Name(id="at_least"), args=[ast.Constant(value=int(count)), *others], keywords=[]):
                self._amounts.limit(forms.Limit(op=">=", value=count), is_count=True)
                return rules.AtLeast(count=count, rules=each(others))
        raise Fault("The logic may hold only the tests' ids, and, or, not, at_least(k, ...) and if_then(a, b).")

    def _test(self, test: forms.Test) -> rules.Truth:
        blank = forms.Test(id=test.id, kind=test.kind)
        for name, kinds in _USES.items():
            is_filled = getattr(test, name) != getattr(blank, name)
            if is_filled and test.kind not in kinds:
                raise Fault(f"The test {test.id} is of the kind {test.kind}, which has no {name}.")
        match test.kind:
            case "female" | "male":
                return rules.Sex(sex=test.kind)
            case "age":
                return rules.Compare(value=rules.Age(), test=self._ranges(test, None))
            case "observed_before" | "observed_after":
                side = test.kind.removeprefix("observed_")
                return rules.Observed.model_validate({"side": side, "at_least": self._span(test.span, ">=")})
            case "score":
                return self._score(test)
        events = self._qualified(self._events(test.things, test.record, test.window), test.qualifiers)
        match test.kind:
            case "stay_length" | "stay_so_far" | "whole_stay":
                return self._stay_length(test, events)
            case "exists":
                return rules.Exists(events=events)
            case "in_encounter":
                kind: Any = events.concepts[0].name
                if len(events.concepts) > 1 or kind not in get_args(EncounterKind):
                    raise Fault("in_encounter takes one thing, an encounter.")
                return rules.InEncounter(encounter=kind)
            case "count":
                count = rules.Count(events=events, of=None if test.count_of == "not stated" else test.count_of)
                return rules.Compare(value=count, test=self._ranges(test, None))
            case "any_result" | "all_results":
                quantifier: Any = test.kind[:3]
                return rules.Results(events=events, quantifier=quantifier, test=self._ranges(test, events))
            case "rise" | "fall":
                return self._change(test, events)
        summary = rules.Summary(events=events, statistic=test.kind)
        return rules.Compare(value=summary, test=self._ranges(test, events))

    def _qualified(self, events: rules.Events, qualifiers: tuple[forms.Qualifier, ...]) -> rules.Events:
        fields: dict[str, Any] = {}
        for one in qualifiers:
            self._passage.quoted(one.quote)
            qualifying.check_cue(one.kind, one.quote, self._passage)
            name, value = self._qualifier(one, events)
            if name in fields or (one.labels and name != "labels") or (one.limits and name not in ("dose", "lasting")):
                raise Fault(f"The qualifier {one.kind} stands twice, or has labels or limits that it does not take.")
            fields[name] = value
        if "ongoing" in fields:
            if events.window:
                raise Fault("Current use is at time zero, and takes no window.")
            fields["window"] = ON_OR_BEFORE
        # The index admission's type is known when it begins.
        if "labels" in fields and events.window == Window(stay=_DURING) and events.concepts[0].domain == "encounter":
            fields["window"] = Window(end=ON_OR_BEFORE.end, stay=_DURING)
        of_arms = {one for arm in self._passage.task.setting.arms for one in arm.events.concepts}
        if "other_arm" in fields and set(events.concepts) != of_arms:
            raise Fault("For the other study drug, the things are the drugs of all the arms, and no others.")
        return rules.Events(**dict(events) | fields)

    def _qualifier(self, one: forms.Qualifier, events: rules.Events) -> tuple[str, object]:
        """The field of the events that it fills, and with what."""
        if one.kind in _SWITCHES:
            return _SWITCHES[one.kind], True
        test = forms.Test(id="qualifier", kind="exists", limits=one.limits)
        if one.kind in _PER:
            return "dose", rules.Dose.model_validate({"test": self._ranges(test, events), "per": _PER[one.kind]})
        if one.kind == "lasting":
            return "lasting", self._lasting(test, events)
        return "labels", (qualifying.label_of(one, self._passage),)

    def _lasting(self, test: forms.Test, events: rules.Events) -> rules.Lasting:
        ranges = self._ranges(test, events)
        unit, *others = rules.units_of(ranges) or {None}
        if others or unit not in get_args(rules.LengthUnit):
            raise Fault('The limits of a length all have the unit "days" or "hours". For another unit, ask.')
        plain = rewrite(ranges, rules.Limit, lambda limit: limit.model_copy(update={"unit": None}))
        return rules.Lasting.model_validate({"test": plain, "unit": unit})

    def _stay_length(self, test: forms.Test, events: rules.Events) -> rules.Compare:
        if [one.name for one in events.concepts] not in (["hospital"], ["icu"]):
            raise Fault(f"{test.kind} takes one thing, the encounter hospital or icu.")
        qualifying.check_cue(test.kind, self._passage.kept, self._passage)
        length = self._lasting(test, events)
        fields = {"encounter": events.concepts[0].name, "until": _UNTIL[test.kind], "unit": length.unit}
        return rules.Compare(value=rules.StayLength.model_validate(fields), test=length.test)

    def _score(self, test: forms.Test) -> rules.Compare:
        named = qualifying.scores_in(self._passage.kept, self._passage)
        if test.score not in named:
            known = ", ".join(self._passage.terms.scores)
            raise Fault(f"`score` is one of these, and only if the passage names it: {known}. For any other, ask.")
        value = score(self._passage.terms, test.score, self._window(test.window) or BEFORE)
        return rules.Compare(value=value, test=self._ranges(test, find(value, rules.Events)[0]))

    def _change(self, test: forms.Test, events: rules.Events) -> rules.Change:
        if [limit.op[0] for limit in test.limits] != [">"]:
            raise Fault('A rise or fall has one limit: its size, with ">" or ">=".')
        is_relative = test.limits[0].unit == RELATIVE
        limit = test.limits[0].model_copy(update={"unit": "%"}) if is_relative else test.limits[0]
        unit = self._amounts.limit(limit, events.concepts[0], is_count=True)
        by = rules.Limit(value=limit.value, inclusive=limit.op == ">=", unit=None if is_relative else unit)
        direction: Any = test.kind
        return rules.Change(
            events=events, direction=direction, by=by, relative=is_relative, within=self._span(test.span)
        )

    def _ranges(self, test: forms.Test, events: rules.Events | None) -> tuple[rules.Range, ...]:
        ranges: list[dict[str, rules.Limit]] = []
        for limit in test.limits:
            subject = find(events, Concept)[0] if events else None
            unit = self._amounts.limit(limit, subject, is_count=test.kind == "count")
            end = rules.Limit(value=limit.value, inclusive=limit.op.endswith("="), unit=unit)
            ends = dict.fromkeys({"<": ["upper"], ">": ["lower"], "=": ["lower", "upper"]}[limit.op[0]], end)
            if not ranges or test.limits_join == "or":
                ranges.append({})
            if ranges[-1].keys() & ends.keys():
                raise Fault(f'The test {test.id} joins two limits on one side with "and".')
            ranges[-1] |= ends
        lowers, uppers = ([ends[side].value for ends in ranges if ends.keys() == {side}] for side in ("lower", "upper"))
        if lowers and uppers and min(lowers) <= max(uppers):
            raise Fault(f'Every number passes the test {test.id}. Join the two ends of a range with "and".')
        return tuple(rules.Range(**ends) for ends in ranges)


def _records(record: forms.Stated) -> tuple[rules.Record, ...]:
    return () if record == "not stated" else (record,)
