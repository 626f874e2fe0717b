"""Joins what two passages, or two phrases of one, say about the analysis."""

from typing import Any, TypeVar

from vtharness.contracts import endpoint_words, method_words, rules
from vtharness.contracts.base import rewrite
from vtharness.contracts.endpoints import Analysis, AnalysisReading, Censoring, Covariate, RiskWindow, Subgroup
from vtharness.contracts.estimates import Method
from vtharness.contracts.time import Window

T = TypeVar("T")
N = TypeVar("N", Covariate, Subgroup)

_SETTINGS = tuple(name for name in Method.model_fields if name in Analysis.model_fields)
_WITH_SCORES = ("weighting", "overlap", "matching", "strata")
_ADJUSTMENTS_WITH: dict[str, tuple[str, ...]] = {
    "caliper": ("matching",),
    "ratio": ("matching",),
    "strata": ("strata",),
    "truncate": ("weighting", "overlap"),
    "trim": _WITH_SCORES,
    "splines": _WITH_SCORES,
}
_ADJUSTMENTS_FOR = {"ate": ("weighting", "strata", "none"), "att": ("weighting", "strata", "matching")}
# What an implied value gives way to. Any other implied value gives way to anything.
_YIELDS_TO = {
    ("adjustment", "weighting"): _WITH_SCORES,
    ("model", "kaplan_meier"): ("cox",),
}


class Contradiction(Exception):
    """`fields` are those of the earlier reading that stand in the way."""

    def __init__(self, one: str, other: str, *fields: str) -> None:
        super().__init__(f"These do not go together: {one}; {other}.")
        self.fields = fields


def joined(earlier: AnalysisReading, later: AnalysisReading) -> AnalysisReading:
    fields: dict[str, Any] = {}
    implied = []
    for name in (*_SETTINGS, "look_back"):
        said = [(getattr(one, name), name in one.implied) for one in (earlier, later) if getattr(one, name) is not None]
        if said:
            fields[name], is_implied = _one_of(name, said[0], said[-1])
            implied += [name] * is_implied
    ranked = [one for one in (earlier, later) if one.contrasts and "contrasts" not in one.implied]
    if len({one.contrasts[0] for one in ranked}) > 1:
        first, second = (one.contrasts[0].replace("_", " ") for one in ranked)
        raise Contradiction(f"{first} as the primary contrast", f"{second} as the same", "contrasts")
    contrasts = tuple(dict.fromkeys(contrast for one in (*ranked, earlier, later) for contrast in one.contrasts))
    whole = AnalysisReading(
        **fields,
        text=f"{earlier.text} {later.text}".strip(),
        contrasts=contrasts,
        secondary=tuple(dict.fromkeys((*earlier.secondary, *later.secondary))),
        set_aside=(*earlier.set_aside, *later.set_aside),
        covariates=_added(earlier.covariates, later.covariates, "covariates"),
        subgroups=_added(earlier.subgroups, later.subgroups, "subgroups"),
        not_followed=(*earlier.not_followed, *later.not_followed),
        follow_up=joined_windows(earlier.follow_up, later.follow_up),
        outcomes=(*earlier.outcomes, *later.outcomes),
        risks_at=(*earlier.risks_at, *later.risks_at),
        implied=(*implied, *["contrasts"] * bool(contrasts and not ranked)),
    )
    _check_fit(whole)
    return whole


def joined_windows(earlier: RiskWindow | None, later: RiskWindow | None) -> RiskWindow | None:
    if not earlier or not later:
        return earlier or later
    clash = Contradiction(endpoint_words.risk_window(earlier), endpoint_words.risk_window(later), "follow_up")

    def agreed(one: T | None, other: T | None) -> T | None:
        if one and other and one != other:
            raise clash
        return one or other

    censoring = {one.at: one for one in earlier.censoring}
    for one in later.censoring:
        same = censoring.get(one.at, one)
        censoring[one.at] = Censoring(
            at=one.at, grace=agreed(same.grace, one.grace), competes=same.competes or one.competes
        )
    try:
        return RiskWindow(
            start=agreed(earlier.start, later.start),
            horizon=agreed(earlier.horizon, later.horizon),
            censoring=tuple(censoring.values()),
        )
    except ValueError:
        raise clash from None


def with_window(rule: T, window: Window | None) -> T:
    """For the events that have none."""
    return rewrite(rule, rules.Events, lambda one: one if one.window else one.model_copy(update={"window": window}))


def _one_of(name: str, one: tuple[Any, bool], other: tuple[Any, bool]) -> tuple[Any, bool]:
    if one[0] == other[0]:
        return one[0], one[1] and other[1]
    # Of two implied values, the one that may give way to fewer is the vaguer.
    for weak, strong in sorted(((one, other), (other, one)), key=lambda pair: (name, pair[0][0]) not in _YIELDS_TO):
        if weak[1] and strong[0] in _YIELDS_TO.get((name, weak[0]), (strong[0],)):
            return strong
    if name == "look_back":
        raise Contradiction("one window for the covariates", "another", name)
    raise Contradiction(method_words.setting(name, one[0]), method_words.setting(name, other[0]), name)


def _added(earlier: tuple[N, ...], later: tuple[N, ...], field: str) -> tuple[N, ...]:
    kept = list(earlier)
    for one in later:
        if all(one.rule != other.rule for other in kept):
            if any(one.name.casefold() == other.name.casefold() for other in kept):
                raise Contradiction(f'one meaning of "{one.name}"', "another", field)
            kept.append(one)
    return tuple(kept)


def _check_fit(whole: AnalysisReading) -> None:
    def clash(one: str, other: str) -> Contradiction:
        return Contradiction(*(method_words.setting(name, getattr(whole, name)) for name in (one, other)), one, other)

    # A later passage may still settle what is only implied.
    firm = {name: None if name in whole.implied else getattr(whole, name) for name in ("adjustment", "model")}
    if whole.adjustment and (firm["adjustment"] or whole.adjustment != "weighting"):
        for name, adjustments in _ADJUSTMENTS_WITH.items():
            if getattr(whole, name) and whole.adjustment not in adjustments:
                raise clash(name, "adjustment")
        if whole.estimand and whole.adjustment not in _ADJUSTMENTS_FOR[whole.estimand]:
            raise clash("estimand", "adjustment")
    if whole.model == "kaplan_meier" and whole.adjustment == "regression":
        raise clash("model", "adjustment")
    if whole.ties and firm["model"] not in (None, "cox"):
        raise clash("ties", "model")
