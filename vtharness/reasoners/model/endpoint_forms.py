"""What a model may reply about outcomes, follow-up and the analysis."""

from typing import Literal

from vtharness.contracts.base import Contract
from vtharness.reasoners.model.forms import Reading, Span, Stated, Thing, Window, about


class OutcomeForm(Reading):
    things: tuple[Thing, ...] = about("none if the passage only gives the length of follow-up", ())
    record: Stated = "not stated"
    horizon: Span = Span()


class Covariate(Contract):
    of: Literal["age", "sex", "things"]
    things: tuple[Thing, ...] = ()
    window: Window = Window()


class AnalysisForm(Reading):
    model: Literal["cox", "kaplan_meier", "logistic", "not stated"] = "not stated"
    adjustment: Literal["none", "regression", "weighting", "overlap", "matching", "strata", "not stated"] = "not stated"
    ties: Literal["efron", "breslow", "not stated"] = "not stated"
    contrast: Literal["intention_to_treat", "per_protocol", "not stated"] = "not stated"
    covariates: tuple[Covariate, ...] = ()


FORMS = (OutcomeForm, AnalysisForm)
