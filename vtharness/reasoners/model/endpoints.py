"""Turns a model's form of an outcome or of the analysis into its contract, and holds it against the words."""

import re

from vtharness.contracts import endpoint_words, rules, words
from vtharness.contracts.base import Contract
from vtharness.contracts.endpoints import Analysis, AnalysisReading, Covariate, OutcomeReading
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import briefs
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.agreement import are_equivalent
from vtharness.reasoners.model.endpoint_forms import AnalysisForm, OutcomeForm
from vtharness.reasoners.model.readings import Reader

_METHODS = {
    "cox": r"cox|hazard",
    "kaplan_meier": r"kaplan",
    "logistic": r"logistic|odds",
    "none": r"unadjusted|crude|no adjust|without adjust",
    "regression": r"adjust|covariate|multivaria",
    "weighting": r"weight|ipt?w",
    "overlap": r"overlap",
    "matching": r"match",
    "strata": r"strat",
    "efron": r"efron",
    "breslow": r"breslow",
    "intention_to_treat": r"intent|\bitt\b",
    "per_protocol": r"per.protocol|as.treated|on.treatment",
}


class EndpointReader(Reader):
    def read(self, form: forms.Reading) -> briefs.Proposal:
        if isinstance(form, OutcomeForm):
            rule = rules.Exists(events=self._events(form.things, form.record)) if form.things else None
            return OutcomeReading(rule=rule, horizon=self._span(form.horizon))
        assert isinstance(form, AnalysisForm)
        for method in {form.model, form.adjustment, form.ties, form.contrast} - {"not stated"}:
            is_shown = re.search(_METHODS[method], self._passage.kept, re.IGNORECASE)
            self._passage.unless(is_shown, f"it chooses {method}")
        stated = form.model_dump(include={"model", "adjustment", "ties"})
        covariates = (
            Covariate(
                name=" or ".join(thing.name for thing in one.things),
                rule=rules.Exists(events=self._events(one.things, window=one.window)),
            )
            if one.of == "things"
            else Covariate(name=one.of, rule=rules.Age() if one.of == "age" else rules.Sex(sex="female"))
            for one in form.covariates
        )
        return AnalysisReading(
            **{k: v for k, v in stated.items() if v != "not stated"},
            covariates=tuple(covariates),
            contrasts=() if form.contrast == "not stated" else (form.contrast,),
        )


def agree(one: Contract, other: Contract, terms: Terminology) -> bool:
    if isinstance(one, OutcomeReading) and isinstance(other, OutcomeReading):
        is_same = are_equivalent(one.rule, other.rule, terms) if one.rule and other.rule else one.rule == other.rule
        return is_same and one.horizon == other.horizon
    assert isinstance(one, Analysis) and isinstance(other, Analysis)
    apart = {"text", "covariates"}
    is_same = one.model_dump(exclude=apart) == other.model_dump(exclude=apart)
    return is_same and len(one.covariates) == len(other.covariates)


def in_words(reading: object) -> str:
    if isinstance(reading, OutcomeReading):
        return f"{words.rule(reading.rule) if reading.rule else 'follow-up'}; {endpoint_words.risk_window(reading)}"
    assert isinstance(reading, Analysis)
    return endpoint_words.analysis(reading) or "nothing stated"
