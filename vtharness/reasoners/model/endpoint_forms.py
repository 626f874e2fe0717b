"""What a model may reply about outcomes, follow-up and the analysis."""

from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract
from vtharness.contracts.endpoints import Contrast, OutcomeRole
from vtharness.contracts.estimates import Adjustment, Model
from vtharness.reasoners.model.forms import Reading, Span, Stated, Test, Thing, Window, about


class Start(Span):
    kind: Literal["not stated", "from", "after"] = about('"from" includes that day or moment', "not stated")


class _Shared(Reading):
    tests: tuple[Test, ...] = Field(default=(), max_length=80)
    censoring: tuple[Literal["discharge", "icu_discharge", "stopping", "switching"], ...] = ()
    discharge_competes: bool = about("the outcome cannot happen after the discharge in `censoring`", False)
    grace: Span = about("for stopping: the gap after which treatment has ended", Span())
    contrasts: tuple[Contrast, ...] = about("the primary one first", ())
    death: Literal["competing", "censored", "not stated"] = about("for outcomes other than death", "not stated")


class OutcomeForm(_Shared):
    things: tuple[Thing, ...] = about("the outcome is the first event of any of them", ())
    record: Stated = "not stated"
    logic: str = Field(default="", max_length=1_000, description="with tests, in place of things")
    role: Literal[OutcomeRole, "not stated"] = "not stated"
    binary: bool = False
    start: Start = about("only where risk starts later than T", Start())
    horizon: Span = Span()


class Trait(Contract):
    name: str = Field(min_length=1, max_length=200, description="in the passage's own words")
    logic: str = Field(max_length=1_000)


class AnalysisForm(_Shared):
    model: Literal[Model, "not stated"] = "not stated"
    adjustment: Literal[Adjustment, "not stated"] = "not stated"
    estimand: Literal["ate", "att", "not stated"] = "not stated"
    ties: Literal["efron", "breslow", "not stated"] = "not stated"
    missing: Literal["indicator", "complete_case", "not stated"] = "not stated"
    splines: bool = about("for the continuous covariates of the propensity model", False)
    trim_scores: tuple[float, ...] = about("the lowest and highest propensity score kept", ())
    trim_percentiles: tuple[float, ...] = about("the same, as percentiles such as 2.5 and 97.5", ())
    truncate_percentiles: tuple[float, ...] = about("of the weights, such as 1 and 99", ())
    caliper: float = about("in standard deviations of the logit; 0 if not stated", 0)
    ratio: int = about("the k of 1:k matching; 0 if not stated", 0)
    strata: int = about("0 if not stated", 0)
    covariates: tuple[Trait, ...] = ()
    subgroups: tuple[Trait, ...] = ()
    look_back: Window = about("only where it gives a window for covariates that other passages name", Window())


FORMS = (OutcomeForm, AnalysisForm)
