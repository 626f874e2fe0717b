"""Holds a model's reading of an outcome or the analysis against the phrases that the built-in reasoner finds in it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from vtharness.contracts import endpoint_words, method_words, rules
from vtharness.contracts.base import Contract, find
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import (
    AnalysisReading,
    CalendarYear,
    Covariate,
    OutcomeReading,
    RiskWindow,
    Subgroup,
    is_late,
)
from vtharness.contracts.estimates import Limits, Method, Trim
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.reasoners.builtin.endpoints import follow_up, methods, secondary
from vtharness.reasoners.builtin.endpoints.events import cause_of_death_in
from vtharness.reasoners.builtin.endpoints.follow_up import FollowUp, role_of
from vtharness.reasoners.builtin.endpoints.phrases import Phrase, folded
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.reasoners.model import forms, polarity
from vtharness.reasoners.model.amounts import Amounts
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.passage import Passage

_CUES = {
    "cox": r"cox|hazard",
    "kaplan_meier": r"kaplan|product limit",
    "logistic": r"logistic|odds",
    "none": r"unadjusted|crude|no adjust|without adjust",
    "regression": r"adjust|covariate|multivaria",
    "weighting": r"weight|ipt?w",
    "overlap": r"overlap",
    "matching": r"match",
    "strata": r"strat|subclass|quintile",
    "ate": r"\bate\b|average",
    "att": r"\batt\b|treated|smr",
    "efron": r"efron",
    "breslow": r"breslow",
    "indicator": r"indicator|category",
    "complete_case": r"complete|missing",
    "competing": r"compet|aalen|cumulative incidence",
    "censored": r"censor|kaplan",
    "intention_to_treat": r"intent|\bitt\b|regardless|irrespective",
    "per_protocol": r"per protocol|censoring weight|ipcw",
    "as_treated": r"as treated|on treatment",
    "splines": r"spline",
    "discharge": r"discharge|hospital|admission|inpatient",
    "icu_discharge": r"\bicu\b|intensive",
    "stopping": r"discontinu|stop|cessation|on treatment|as treated|gap|grace|deviat|last dose",
    "switching": r"switch|cross|other (?:\w+ )?(?:arm|drug|treatment)|on treatment|as treated|deviat",
}
_COMPETES = (
    r"compet|event free|alive|surviv|mortality|"
    r"(?:in|during|before) (?:\w+ ){0,2}(?:hospital|admission|stay|icu|discharge)"
)
_ONE_OUTCOME = re.compile(r"\bor\b|composite|either|any of|first of|earliest of|whichever|both|defined")
_OPERATORS: tuple[forms.Operator, ...] = (">=", "<", ">", "<=", "=")


def check(reading: OutcomeReading | AnalysisReading, passage: Passage, amounts: Amounts) -> None:
    text = _folded(passage)
    if named := methods.unsupported(text):
        raise Fault(f"The passage names {named[0]}, which the form cannot hold. List its words in left_out.")
    said = FollowUp.of(normalised(passage.kept), passage.task.setting)
    if isinstance(reading, AnalysisReading):
        _check_follow_up(reading.follow_up or RiskWindow(), said, passage, "censor" in text, False)
        _check_method(reading, passage, amounts)
        _check_traits(reading, passage)
        # The lexer takes "weights" for body weight.
        _set_apart((one for one in methods.phrases_of(text) if one.kind != "idle"), passage, "TERM")
        return
    _check_follow_up(reading, said, passage, True, bool(reading.rule))
    _check_outcome(reading, said, passage)
    for name, value in _stated(reading.analysis or AnalysisReading()).items():
        _check_cue(name, value, passage)
    for contrast in set(said.analysis.contrasts) - set(reading.analysis.contrasts if reading.analysis else ()):
        passage.unverified.append(f"it leaves out {method_words.setting('contrast', contrast)}")
    _set_apart(follow_up.phrases_of(normalised(passage.kept), passage.task.setting), passage, "PLACE")


def implied_by(reading: AnalysisReading, passage: Passage) -> AnalysisReading:
    """Marks what the words only imply, so that it yields to other passages as the built-in reading would."""
    claims = [fields for _, fields in methods.claims(_folded(passage))]
    implied = [
        name
        for name, value in _stated(reading).items()
        if (own := [one for one in claims if one.get(name) == value])
        and all(name in one.get("implied", ()) for one in own)
    ]
    update: dict[str, Any] = {"implied": (*reading.implied, *implied)}
    if not reading.death and any(one.get("death") == "censored" for one in claims):
        update = {"death": "censored", "implied": (*update["implied"], "death")}
    return reading.model_copy(update=update)


def ranked(reading: AnalysisReading, passage: Passage) -> AnalysisReading:
    """Whatever a model makes of a secondary analysis, it does not change the primary one."""
    text = normalised(passage.text)
    if not secondary.is_secondary(text):
        return reading
    if secondary.holds_the_primary_too(text):
        passage.unverified.append("it tells the primary analysis from another in one passage")
        return reading
    if not (beside := secondary.beside_the_primary(reading)):
        raise Fault("Of a secondary analysis, give only a contrast or subgroups. List its other words in left_out.")
    return beside


def _folded(passage: Passage) -> str:
    return folded(normalised(passage.kept))


def _stated(reading: AnalysisReading) -> dict[str, Any]:
    return {name: value for name, value in reading if value and name in (*Method.model_fields, "contrasts")}


def _check_cue(name: str, value: Any, passage: Passage) -> None:
    for cue in value if isinstance(value, tuple) else [name if value is True else value]:
        passage.unless(re.search(_CUES[cue], _folded(passage)), f"it chooses {cue.replace('_', ' ')}")


def _check_follow_up(window: RiskWindow, said: FollowUp, passage: Passage, is_about_it: bool, has_event: bool) -> None:
    for one in window.censoring:
        if one.competes:
            passage.unless(re.search(_COMPETES, _folded(passage)), "it lets discharge compete with the outcome")
        elif one.at in said.competing(has_event):
            passage.unverified.append("it censors at a discharge after which the outcome cannot happen")
        passage.unless(re.search(_CUES[one.at], _folded(passage)), f"it censors at {endpoint_words.censoring(one)}")
    if is_about_it:
        for at in said.censoring.keys() - {one.at for one in window.censoring}:
            passage.unverified.append(f"it does not censor at {at.replace('_', ' ')}")
    if said.kinds & {"persistence", "stockpiling", "supply_end"} or (said.gaps and said.graces):
        passage.unverified.append("one grace period does not say all that the words do of when treatment ends")
    lags = {one for one in said.starts if one.offset}
    if (lags or window.start) and window.start not in lags:
        passage.unverified.append("its start of risk is not plainly that of the words")
    if is_late(window.start) and follow_up.gives_a_length(normalised(passage.kept)):
        passage.unverified.append("it counts from time zero a length that may run from the start of risk")
    if window.horizon and said.horizons and window.horizon not in said.horizons:
        passage.unverified.append("its horizon is not plainly that of the words")


def _check_outcome(reading: OutcomeReading, said: FollowUp, passage: Passage) -> None:
    text, concepts = _folded(passage), find(reading.rule, Concept)
    if cause := cause_of_death_in(passage.kept):
        raise Fault(f'"{cause}" needs a cause of death, which no record gives. List those words in left_out.')
    if passage.has("DEATH") and DEATH not in concepts and not said.kinds & {"death", "competing"}:
        passage.unverified.append("it makes no use of death")
    passage.unless(reading.binary == bool(re.search("binary|dichotom", text)), "it decides whether it is binary")
    passage.unless(reading.role in (None, role_of(text)), f"it calls the outcome {reading.role}")
    if not reading.rule:
        passage.unless(passage.task.part != "outcome" or said.is_whole, "it finds no outcome in the words")
        return
    if len({one.name for one in concepts}) > 1 and not _ONE_OUTCOME.search(text):
        passage.unverified.append("it joins what may be several outcomes into one")
    if any(one.window for one in find(reading.rule, rules.Events)):
        passage.unverified.append("an event has a window of its own, beside the risk window")
    if any(isinstance(one, rules.Not | rules.AllOf) for one in find(reading.rule, Contract)):
        passage.unverified += polarity.doubts(reading.rule, passage.words, False)


def _check_method(reading: AnalysisReading, passage: Passage, amounts: Amounts) -> None:
    claims, stated = methods.claims(_folded(passage)), _stated(reading)
    for phrase, fields in claims:
        firm = {name: value for name, value in fields.items() if name not in ("implied", *fields.get("implied", ()))}
        # A logistic model may be that of the score, and "multivariable" or "stratified" said of anything.
        is_loose = phrase.kind in ("logistic", "regression", "strata") and reading.adjustment
        lost = [name for name, value in firm.items() if name in Method.model_fields and stated.get(name) != value]
        if (lost and not is_loose) or (phrase.kind in methods.CONTRASTS and phrase.kind not in reading.contrasts):
            passage.unverified.append(f'it does not follow "{phrase.text}"')
        if not lost:
            for word in passage.lexed(phrase.text):
                if word.type == "NUMBER" and (phrase.kind == "nothing" or firm):
                    with suppress(Fault):
                        _use(word.value, amounts)
    for name, value in stated.items():
        if any(fields.get(name) == value for _, fields in claims):
            continue
        if isinstance(value, str | tuple | bool):
            _check_cue(name, value, passage)
            continue
        passage.unverified.append(f"it takes the words for: {method_words.setting(name, value)}")
        scale = 1 if isinstance(value, Trim) and value.by == "score" else 100
        ends = (
            [round(scale * one, 9) for one in (value.lower, value.upper) if 0 < one < 1]
            if isinstance(value, Limits)
            else [value]
        )
        for number in ends:
            _use(number, amounts)


def _use(number: Any, amounts: Amounts) -> None:
    """With whichever comparison stands beside it."""
    for op in _OPERATORS:
        with suppress(Fault):
            amounts.limit(forms.Limit(op=op, value=number), is_count=True)
            return
    raise Fault(f"The number {number:g} is not in the passage.")


def _check_traits(reading: AnalysisReading, passage: Passage) -> None:
    traits: tuple[Covariate | Subgroup, ...] = (*reading.covariates, *reading.subgroups)
    years = re.search(r"(?:calendar|index) (?:year|time)|year of (?:index|cohort entry|time zero)", _folded(passage))
    kinds: list[tuple[str, type, object]] = [
        ("age", rules.Age, passage.has("AGE", "AGE_CMP", "AGE_POST_CMP", "ADULT") or "age" in passage.values("UNIT")),
        ("sex", rules.Sex, passage.has("SEX", "SEX_WORD")),
        ("the calendar year", CalendarYear, years),
    ]
    for name, kind, is_named in kinds:
        is_used = bool(find(traits, kind))
        if is_named and not is_used:
            raise Fault(f"The passage names {name}, which the reply neither uses nor lists in left_out.")
        passage.unless(is_named or not is_used, f"it adds {name}")
    if not traits:
        return
    # A word that opens an item of the list, and is in no trait's name, may be a covariate that was dropped.
    names = " ".join([*(one.name for one in traits), *(one.name for one in find(traits, Concept))])
    names += " calendar index" * bool(years)
    unknown = {one.text for one in methods.phrases_of(_folded(passage)) if one.kind == "unknown"}
    for item in re.findall(r"(?:[,;:]|\band\b|\bfor\b|\n *-) (?:and |the |an? )*(\w+)", passage.kept):
        if item.lower() in unknown and not has_words(names, item) and passage.lexed(item)[0].type == "WORD":
            passage.unverified.append(f'it makes no use of "{item}"')


def _set_apart(phrases: Iterable[Phrase], passage: Passage, also: str) -> None:
    """Their words were checked here, so the checks that criteria share need not look for their use."""
    known = {word for one in phrases if one.kind != "unknown" for word in words_of(one.text)}
    passage.words = [
        word
        for word in passage.words
        if word.type not in ("STOP", "WORD", also) or not set(words_of(word.text)) <= known
    ]
