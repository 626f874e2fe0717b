"""Weights that let those who keep to a strategy stand for those like them who left it."""

from dataclasses import dataclass, fields, replace

import numpy as np

from vtharness.contracts.estimates import Method
from vtharness.estimation.cox import Cox
from vtharness.estimation.fitting import NotEstimable
from vtharness.estimation.follow_up import CENSORED, EVENT, Sample, Spells
from vtharness.estimation.inputs import Floats, Ints
from vtharness.estimation.terms import model_terms
from vtharness.estimation.weighting import truncated

_NEGLIGIBLE = 0.05  # The share of an arm that may deviate with no model of who does.
_PIECES, _FEWEST_PIECES, _SPELLS = 50, 10, 2_500_000  # A large arm is cut into fewer pieces, to bound memory.
_LARGE_WEIGHT = 20


@dataclass(frozen=True)
class _Deviation:
    """One arm's hazard of deviating: given the covariates, and over all."""

    rows: Ints
    given: Cox
    overall: Cox


def adherent_spells(sample: Sample, method: Method, by_covariates: bool, notes: list[str]) -> Spells:
    """The sample's follow-up. Each spell's weight is its censoring weight alone."""
    parts = []
    for name, arm in (("treated", sample.treated), ("comparator", ~sample.treated)):
        rows = np.flatnonzero(arm)
        spells = replace(Spells.whole(sample.time[rows], sample.ending[rows], np.ones(len(rows))), patient=rows)
        if sample.deviated[rows].any() and (by_covariates or method.model == "logistic"):
            model = _fit(sample, rows, by_covariates, name, notes)
            spells = _completers(sample, model, spells) if method.model == "logistic" else _pieces(sample, model)
            if not len(spells.weight):
                raise NotEstimable(f"Nobody in the {name} arm kept to the strategy.")
            spells = replace(spells, weight=truncated(spells.weight, method.truncate if by_covariates else None))
            if spells.weight.max() > len(rows):
                raise NotEstimable(f"Some kinds of patient in the {name} arm almost never keep to the strategy.")
            if spells.weight.max() > _LARGE_WEIGHT:
                notes.append(f"Censoring weights in the {name} arm exceed {_LARGE_WEIGHT}: few stand for many.")
        parts.append(spells)
    return Spells(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Spells)))


def _fit(sample: Sample, rows: Ints, by_covariates: bool, arm: str, notes: list[str]) -> _Deviation:
    deviated, time = sample.deviated[rows], sample.time[rows]
    # Follow-up that ends at the moment of another's deviation ended first, and could not have been censored by it.
    stop = np.where(deviated, time, np.nextafter(time, -np.inf))
    spells = Spells.whole(stop, np.where(deviated, EVENT, CENSORED), np.ones(len(rows)))
    model = f"model of deviation in the {arm} arm"
    given = overall = Cox(np.empty((0, len(rows))), spells, True, model)
    if by_covariates:
        terms = model_terms(sample.patients.take(rows))
        try:
            if deviated.sum() <= len(terms.values):
                raise NotEstimable(f"The {model} has too few deviations for its covariates.")
            fitted = Cox(terms.values, spells, True, model)
            if not all(terms.unbounded(fitted.fit).values()):
                raise NotEstimable(f"The {model} is separated by {', '.join(terms.unbounded(fitted.fit))}.")
            given = fitted
        except NotEstimable as reason:
            if deviated.mean() > _NEGLIGIBLE:
                raise
            notes.append(f"{reason} Deviation is rare there, and is taken to be unrelated to the covariates.")
    return _Deviation(rows, given, overall)


def _pieces(sample: Sample, model: _Deviation) -> Spells:
    """Stabilised weights, constant between quantiles of the deviation times. Exact if those times are few."""
    time, cuts = sample.time[model.rows], model.given.times
    pieces = int(np.clip(_SPELLS // len(time), _FEWEST_PIECES, _PIECES))
    if len(cuts) > pieces:
        deviations = time[sample.deviated[model.rows]]
        cuts = np.unique(np.quantile(deviations, np.linspace(0, 1, pieces), method="inverted_cdf"))
    starts, stops = np.r_[-np.inf, cuts], np.r_[cuts, np.inf]
    reaching = [np.flatnonzero(time > start) for start in starts]
    patient, piece = np.concatenate(reaching), np.repeat(np.arange(len(starts)), [len(each) for each in reaching])

    def midway(cox: Cox) -> Floats:
        hazard = (cox.cumulative_hazard(starts) + cox.cumulative_hazard(stops, before=True)) / 2
        # The bound is for a patient so sure to deviate that the middle of a piece is far beyond anything they reach.
        reached = cox.relative * cox.cumulative_hazard(time, before=True)
        return np.asarray(np.minimum(cox.relative[patient] * hazard[piece], reached[patient] + 2))

    return Spells(
        model.rows[patient],
        starts[piece],
        np.minimum(time[patient], stops[piece]),
        np.where(time[patient] <= stops[piece], sample.ending[model.rows[patient]], CENSORED),
        np.exp(np.clip(midway(model.given) - midway(model.overall), -50, 50)),
    )


def _completers(sample: Sample, model: _Deviation, whole: Spells) -> Spells:
    """A binary outcome is known only for those who never deviated, each weighted by the chance of lasting so long."""
    hazard = model.given.relative * model.given.cumulative_hazard(whole.stop, before=True)
    kept = replace(whole, weight=np.exp(np.minimum(hazard, 50))).take(~sample.deviated[model.rows])
    return replace(kept, weight=kept.weight * len(kept.weight) / len(model.rows))
