"""Turns a model's form of an outcome or of the analysis into its contract."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from vtharness.contracts import endpoint_words, rules
from vtharness.contracts.base import Contract
from vtharness.contracts.endpoints import (
    AFTER_TIME_ZERO,
    DEVIATIONS,
    AnalysisReading,
    CalendarYear,
    Censoring,
    Covariate,
    OutcomeReading,
    RiskWindow,
    Subgroup,
)
from vtharness.contracts.estimates import Limits, Trim
from vtharness.contracts.joining import Contradiction, joined
from vtharness.contracts.time import Bound
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import briefs
from vtharness.reasoners.builtin.endpoints.follow_up import FollowUp, role_of
from vtharness.reasoners.builtin.endpoints.outcomes import LABEL
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.reasoners.model import endpoint_evidence, forms
from vtharness.reasoners.model.agreement import are_equivalent
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.endpoint_forms import AnalysisForm, OutcomeForm, Trait
from vtharness.reasoners.model.readings import Reader

_PLAIN: dict[str, Any] = {"age": rules.Age(), "sex": rules.Sex(sex="female"), "calendar_year": CalendarYear()}
_VALUES = ("count", "most_recent", "first", "lowest", "highest", "mean", "score", "age")
_LEAVING = (Censoring(at="stopping"), Censoring(at="switching"))
_ANY_NUMBER = (rules.Range(lower=rules.Limit(value=0, inclusive=True)),)


class EndpointReader(Reader):
    def read(self, form: forms.Reading) -> briefs.Proposal:
        assert isinstance(form, OutcomeForm | AnalysisForm)
        if len({test.id for test in form.tests}) < len(form.tests):
            raise Fault("Two tests have one id.")
        if any(test.kind == "unrecordable" for test in form.tests):
            raise Fault("Put what no record can show in left_out.")
        try:
            reading = self._outcome(form) if isinstance(form, OutcomeForm) else self._analysis(form)
        except Contradiction as clash:
            raise Fault(f"{clash} If the passage says both, ask.") from None
        endpoint_evidence.check(reading, self._passage, self._amounts)
        return reading

    def _outcome(self, form: OutcomeForm) -> OutcomeReading:
        if form.things and form.tests:
            raise Fault("Give things, or tests and logic, but not both.")
        rule: rules.Truth | None = None
        if form.things:
            rule = rules.Exists(events=self._events(form.things, form.record))
        elif form.tests:
            self._check_all_are_used(form.tests, [form.logic])
            rule = self._truth(form.logic, form.tests)
        if (form.start.kind == "not stated") != (form.start.unit == "none"):
            raise Fault("A start has a kind, an amount and a unit.")
        lag = self._span(form.start, ">=" if form.start.kind == "from" else ">")
        label = LABEL.match(self._passage.text)
        analysis = AnalysisReading(**_of_both(form))
        said = FollowUp.of(normalised(self._passage.kept), self._passage.task.setting)
        return OutcomeReading(
            rule=rule,
            role=role_of(label[0] if label else "") if form.role == "not stated" else form.role,
            binary=form.binary,
            start=Bound(offset=lag, inclusive=form.start.kind == "from") if lag else None,
            horizon=self._span(form.horizon),
            censoring=self._censoring(form),
            is_open_ended="record_end" in said.kinds and form.horizon.unit == "none",
            analysis=analysis if analysis != AnalysisReading() else None,
        )

    def _censoring(self, form: OutcomeForm | AnalysisForm) -> tuple[Censoring, ...]:
        grace = self._span(form.grace, ">")
        if grace and "stopping" not in form.censoring:
            raise Fault("A grace period goes with censoring at stopping.")
        competing = set(form.censoring) - set(DEVIATIONS) if form.discharge_competes else set()
        if form.discharge_competes and not competing:
            raise Fault("A discharge that competes is listed in censoring too.")
        return tuple(
            Censoring(at=at, grace=grace if at == "stopping" else None, competes=at in competing)
            for at in dict.fromkeys(form.censoring)
        )

    def _analysis(self, form: AnalysisForm) -> AnalysisReading:
        self._check_all_are_used(form.tests, [one.logic for one in (*form.covariates, *form.subgroups)])
        settings = {"model", "adjustment", "estimand", "ties", "missing", "splines", "caliper", "ratio", "strata"}
        stated = {name: value for name, value in form if name in settings and value and value != "not stated"}
        if form.trim_scores and form.trim_percentiles:
            raise Fault("Trim by scores or by percentiles, but not both.")
        if form.trim_scores or form.trim_percentiles:
            ends = _ends(form.trim_scores, 1) if form.trim_scores else _ends(form.trim_percentiles, 100)
            stated["trim"] = Trim(lower=ends.lower, upper=ends.upper, by="score" if form.trim_scores else "percentile")
        if form.truncate_percentiles:
            stated["truncate"] = _ends(form.truncate_percentiles, 100)
        censoring = self._censoring(form)
        reading = AnalysisReading(
            **stated,
            **_of_both(form),
            covariates=tuple(Covariate(name=one.name, rule=self._trait(one, form.tests)) for one in form.covariates),
            subgroups=tuple(Subgroup(name=one.name, rule=self._truth(one.logic, form.tests)) for one in form.subgroups),
            look_back=self._window(form.look_back),
            follow_up=RiskWindow(censoring=censoring) if censoring else None,
        )
        reading = endpoint_evidence.implied_by(reading, self._passage)
        return joined(endpoint_evidence.ranked(reading, self._passage), AnalysisReading())

    def _check_all_are_used(self, tests: Sequence[forms.Test], logics: Sequence[str]) -> None:
        if idle := {test.id for test in tests} - set(re.findall(r"\w+", " ".join(logics).lower())):
            raise Fault(f"No logic uses the test {min(idle)}.")

    def _truth(self, logic: str, tests: Sequence[forms.Test]) -> rules.Truth:
        used = tuple(test for test in tests if test.id in re.findall(r"\w+", logic.lower()))
        if not used:
            raise Fault(f'The logic "{logic}" names no test.')
        if bare := [test for test in used if test.kind in _VALUES and not test.limits]:
            raise Fault(f"The test {bare[0].id} needs limits, unless it is the whole of a covariate.")
        rule = self._criterion(forms.CriterionForm(action="propose", tests=used, logic=logic)).rule
        assert not isinstance(rule, rules.Unrecordable)
        return rule

    def _trait(self, trait: Trait, tests: Sequence[forms.Test]) -> Any:
        logic = trait.logic.strip().lower()
        test = next((one for one in tests if one.id == logic), None)
        if test and test.kind in _VALUES and not test.limits:
            compared = self._test(test)
            assert isinstance(compared, rules.Compare)
            return compared.value
        return _PLAIN[logic] if logic in _PLAIN and not test else self._truth(logic, tests)

    def _ranges(self, test: forms.Test, events: rules.Events | None) -> tuple[rules.Range, ...]:
        """A covariate that is a number is compared with nothing."""
        return _ANY_NUMBER if test.kind in _VALUES and not test.limits else super()._ranges(test, events)


def _of_both(form: OutcomeForm | AnalysisForm) -> Mapping[str, Any]:
    contrasts = tuple(dict.fromkeys(form.contrasts))
    death = None if form.death == "not stated" else form.death
    return {"contrasts": contrasts, "death": death, "implied": ("contrasts",) * (len(contrasts) == 1)}


def _ends(pair: tuple[float, ...], whole: int) -> Limits:
    if len(pair) != 2:
        raise Fault(f"Trimming and truncation have two ends. An end that is not cut is 0 or {whole}.")
    return Limits(lower=round(pair[0] / whole, 9), upper=round(pair[1] / whole, 9))


def agree(one: Contract, other: Contract, terms: Terminology) -> bool:
    def are_same(rule: Any, another: Any) -> bool:
        if not rule or not another or any(isinstance(each, CalendarYear) for each in (rule, another)):
            return bool(rule == another)
        pair = [
            rules.Compare(value=each, test=_ANY_NUMBER) if isinstance(each, rules.Number) else each
            for each in (rule, another)
        ]
        return isinstance(rule, rules.Number) == isinstance(another, rules.Number) and are_equivalent(
            pair[0], pair[1], terms
        )

    if isinstance(one, OutcomeReading) and isinstance(other, OutcomeReading):
        rest = OutcomeReading.model_fields.keys() - {*RiskWindow.model_fields, "rule", "dated_by", "analysis"}
        is_same = _gist(one) == _gist(other) and all(getattr(one, name) == getattr(other, name) for name in rest)
        is_same = is_same and are_same(_dating(one), _dating(other))
        analyses = [each.analysis or AnalysisReading() for each in (one, other)]
        return is_same and are_same(one.rule, other.rule) and _method(analyses[0], analyses[1])
    assert isinstance(one, AnalysisReading) and isinstance(other, AnalysisReading)
    pairs = ((one.covariates, other.covariates), (one.subgroups, other.subgroups))
    return _method(one, other) and all(
        any(are_same(trait.rule, each.rule) for each in others)
        for pair in pairs
        for traits, others in (pair, pair[::-1])
        for trait in traits
    )


def _dating(reading: OutcomeReading) -> rules.Truth | None:
    rule, place = reading.rule, reading.dated_by
    return rule.rules[place] if place is not None and isinstance(rule, rules.AllOf) else None


def _gist(window: RiskWindow | None, usual: tuple[Censoring, ...] = ()) -> object:
    window = window or RiskWindow()
    return window.start or AFTER_TIME_ZERO, window.horizon, set(window.censoring) - set(usual)


def _method(one: AnalysisReading, other: AnalysisReading) -> bool:
    """What one only implies, the other need not state."""

    def is_same(name: str) -> bool:
        stated = [getattr(each, name) for each in (one, other)]
        # Left unsaid, these would not come out as they are implied.
        is_implied = name not in ("contrasts", "generated", "ratio") and name in (*one.implied, *other.implied)
        return stated[0] == stated[1] or (is_implied and None in stated)

    names = AnalysisReading.model_fields.keys() - {"text", "implied", "notes", "covariates", "subgroups", "follow_up"}
    # As treated is censored at stopping and switching, whether or not that is said.
    usual = _LEAVING if "as_treated" in one.contrasts else ()
    return all(map(is_same, names)) and _gist(one.follow_up, usual) == _gist(other.follow_up, usual)


def in_words(reading: object) -> str:
    assert isinstance(reading, OutcomeReading | AnalysisReading)
    return endpoint_words.reading(reading)
