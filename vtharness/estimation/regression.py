"""Covariates in the outcome model: a conditional ratio, and risks standardised to all the patients analysed."""

import numpy as np

from vtharness.contracts.estimates import Estimate
from vtharness.estimation.cox import Cox
from vtharness.estimation.fitting import Fit, NotEstimable
from vtharness.estimation.follow_up import COMPETING, EVENT, Sample, Spells
from vtharness.estimation.inputs import Floats
from vtharness.estimation.logistic import expit, fit_logistic
from vtharness.estimation.measures import Risks, ratio
from vtharness.estimation.terms import Terms, model_terms

_EVENTS_PER_TERM = 10


class LogisticRegression:
    def __init__(self, sample: Sample, spells: Spells, notes: list[str]) -> None:
        terms = model_terms(sample.patients, intercept=True, treatment=True)
        self._terms, outcome = terms.values, sample.ending == EVENT
        weight = np.asarray(np.bincount(spells.patient, spells.weight, len(sample)), dtype=np.float64)
        self._fit = fit_logistic(terms.values, outcome, weight, "outcome model")
        _vet(terms, self._fit, int(min(outcome.sum(), (~outcome & (weight > 0)).sum())), "outcome model", notes)
        self._residual = weight * (outcome - expit(self._fit.coefficients @ terms.values))
        self.dropped = terms.dropped(self._fit)
        self.ratio = ratio(self._fit.coefficients[-1], self._influence(np.eye(len(terms.values))[-1]))

    def risks(self, treated: bool, days: Floats) -> Risks:
        change = treated - self._terms[-1]
        each = expit(self._fit.coefficients @ self._terms + self._fit.coefficients[-1] * change)
        slope = _mean_terms(self._terms, treated, each * (1 - each))
        influence = (each - each.mean()) / len(each) + self._influence(slope)
        return Risks(days, np.array([each.mean()]), np.array([np.linalg.norm(influence)]), influence)

    def _influence(self, direction: Floats) -> Floats:
        return np.asarray(self._residual * (self._fit.covariance @ direction @ self._terms))


class CoxRegression:
    """With competing deaths, risks need a second model, of death."""

    def __init__(self, sample: Sample, spells: Spells, efron: bool, notes: list[str]) -> None:
        terms = model_terms(sample.patients, treatment=True)
        outcome = Cox(terms.values, spells, efron, "outcome model")
        _vet(terms, outcome.fit, int((sample.ending == EVENT).sum()), "outcome model", notes)
        self.dropped = terms.dropped(outcome.fit)
        self.ratio = hazard_ratio(outcome, sample)
        self._models = [outcome]
        if n_deaths := int((sample.ending == COMPETING).sum()):
            try:
                death = Cox(terms.values, spells, efron, "model of death", COMPETING)
                _vet(terms, death.fit, n_deaths, "model of death", [])
            except NotEstimable as reason:
                notes.append(f"{reason} Risks take the hazard of death to be the same for all patients.")
                death = Cox(terms.values[:0], spells, efron, "model of death", COMPETING)
            self._models.append(death)

    def risks(self, treated: bool, days: Floats) -> Risks:
        """Between two days, the hazards of the outcome and of death are taken to keep their proportion."""
        models, n_patients = self._models, len(self._models[0].relative)
        relative = np.array([_relative_under(model, treated) for model in models])
        cumulative = np.array([model.cumulative_hazard(days) for model in models])
        rises = np.diff(cumulative, prepend=0)
        alive, each = np.ones(n_patients), np.zeros(n_patients)
        # A rise in a patient's hazard on day s changes their risk on a later day t by gain(s) - risk(t).
        mean_gain, summed_gain = np.zeros((len(models), len(days) + 1)), np.zeros_like(relative)
        day_of = [np.searchsorted(days, model.times) for model in models]
        values, errors, influence = np.zeros(len(days)), np.zeros(len(days)), np.zeros(n_patients)
        for day in range(len(days)):
            rise = relative * rises[:, day, None]
            total = rise.sum(axis=0)
            leaving = -alive * np.expm1(-total)
            step = leaving * np.divide(rise[0], total, out=np.zeros(n_patients), where=total > 0)
            gain = np.array([each + alive - (leaving - step) / 2, each + step / 2])[: len(models)]
            alive, each = alive - leaving, each + step
            mean_gain[:, day] = (relative * gain).mean(axis=1)
            summed_gain += rise * gain
            influence = (each - each.mean()) / n_patients
            for cause, model in enumerate(models):
                by_time = (mean_gain[cause, day_of[cause]] - relative[cause] @ each / n_patients) * (
                    day_of[cause] <= day
                )
                by_predictor = summed_gain[cause] - each * relative[cause] * cumulative[cause, day]
                influence += model.hazard_influence(by_time, _mean_terms(model.terms, treated, by_predictor))
            values[day], errors[day] = each.mean(), np.linalg.norm(influence)
        return Risks(days, np.minimum(values, 1), errors, influence)


def hazard_ratio(cox: Cox, sample: Sample) -> Estimate:
    """Of a model whose last term is the treatment."""
    if not cox.fit.identified[-1] or cox.fit.unbounded[-1]:
        raise NotEstimable("No event of one arm happened while patients of the other were at risk beside it.")
    return ratio(cox.fit.coefficients[-1], sample.by_cluster(cox.influence(np.eye(len(cox.terms))[-1])))


def _vet(terms: Terms, fit: Fit, n_events: int, model: str, notes: list[str]) -> None:
    n_terms, unbounded = 1 + sum(fit.identified[row] for row in terms.covariates), terms.unbounded(fit)
    if n_events <= n_terms:
        raise NotEstimable(f"The {model} has too few events for its covariates.")
    if not fit.identified[-1]:
        raise NotEstimable("The covariates tell which arm a patient is in, so the arm's own effect cannot be seen.")
    if fit.unbounded[-1] or not all(unbounded.values()):
        raise NotEstimable(f"The {model} is separated by {', '.join(unbounded) or 'the arm'}.")
    if unbounded:
        notes.append(f"The outcome does not vary among patients marked out by {', '.join(unbounded)}.")
    if n_events < _EVENTS_PER_TERM * n_terms:
        notes.append(f"The {model} has under ten events for each term, and may be overfitted.")


def _relative_under(model: Cox, treated: bool) -> Floats:
    if not len(model.terms):
        return model.relative
    return np.asarray(model.relative * np.exp(model.fit.coefficients[-1] * (treated - model.terms[-1])))


def _mean_terms(terms: Floats, treated: bool, weight: Floats) -> Floats:
    """The mean of each term times `weight`, had everyone been in this arm."""
    means = terms @ weight / len(weight)
    means[-1:] = treated * weight.mean()
    return means
