"""Joins what two passages, or two phrases of one, say about the analysis."""

from collections.abc import Sequence
from math import isclose
from typing import Any, TypeVar

from vtharness.contracts import endpoint_words, method_words, rules
from vtharness.contracts.base import rewrite
from vtharness.contracts.endpoints import Analysis, AnalysisReading, Censoring, Covariate, RiskWindow, Subgroup
from vtharness.contracts.estimates import Method
from vtharness.contracts.generated import Generated, usual_families
from vtharness.contracts.time import ANY_TIME, ON_OR_BEFORE, Bound, Duration, Window

T = TypeVar("T")
N = TypeVar("N", Covariate, Subgroup)

# As the window of a prior outcome, in a passage that may not know when risk starts.
UNTIL_RISK_STARTS = ANY_TIME

_SETTINGS = tuple(name for name in Method.model_fields if name in Analysis.model_fields)
_ONE_EACH = {"look_back": "window for the covariates", "prior": "window for earlier outcomes", "stopping": "gap"}
_WITH_SCORES = ("weighting", "overlap", "matching", "strata")
_ADJUSTMENTS_WITH: dict[str, tuple[str, ...]] = {
    "caliper": ("matching",),
    "ratio": ("matching",),
    "strata": ("strata",),
    "truncate": ("weighting", "overlap"),
    "trim": _WITH_SCORES,
    "splines": _WITH_SCORES,
    "penalty": _WITH_SCORES,
    "conditional": ("matching", "strata"),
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
    for name in (*_SETTINGS, *_ONE_EACH):
        said = [(getattr(one, name), name in one.implied) for one in (earlier, later) if getattr(one, name) is not None]
        if said:
            fields[name], is_implied = _one_of(name, said[0], said[-1])
            implied += [name] * is_implied
    ranked = [one for one in (earlier, later) if one.contrasts and "contrasts" not in one.implied]
    if len({one.contrasts[0] for one in ranked}) > 1:
        first, second = (one.contrasts[0].replace("_", " ") for one in ranked)
        raise Contradiction(f"{first} as the primary contrast", f"{second} as the same", "contrasts")
    contrasts = tuple(dict.fromkeys(contrast for one in (*ranked, earlier, later) for contrast in one.contrasts))
    # To leave something out of the generated covariates does not ask for any.
    asking = [one for one in (earlier, later) if one.generated]
    implied += ["generated"] * bool(asking and all("generated" in one.implied for one in asking))
    whole = AnalysisReading(
        **fields,
        text=f"{earlier.text} {later.text}".strip(),
        contrasts=contrasts,
        secondary=tuple(dict.fromkeys((*earlier.secondary, *later.secondary))),
        set_aside=(*earlier.set_aside, *later.set_aside),
        covariates=_with_more(earlier.covariates, later.covariates, "covariates"),
        subgroups=_with_more(earlier.subgroups, later.subgroups, "subgroups"),
        not_followed=(*earlier.not_followed, *later.not_followed),
        follow_up=joined_windows(earlier.follow_up, later.follow_up),
        outcomes=(*earlier.outcomes, *later.outcomes),
        risks_at=(*earlier.risks_at, *later.risks_at),
        horizons=(*earlier.horizons, *later.horizons),
        notes=tuple(dict.fromkeys((*earlier.notes, *later.notes))),
        generated=_joined_generated(earlier.generated, later.generated),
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
            at=one.at,
            grace=agreed(same.grace, one.grace),
            gap=agreed(same.gap, one.gap),
            stockpiling=same.stockpiling or one.stockpiling,
            competes=same.competes or one.competes,
        )
    try:
        return RiskWindow(
            start=agreed(earlier.start, later.start),
            horizon=agreed(earlier.horizon, later.horizon),
            censoring=tuple(censoring.values()),
        )
    except ValueError:
        raise clash from None


def _joined_generated(earlier: Generated | None, later: Generated | None) -> Generated | None:
    if not earlier or not later:
        return earlier or later
    if len({earlier.rarest, later.rarest} - {None}) > 1:
        raise Contradiction("one threshold for rare covariates", "another", "generated")
    return Generated(
        families=tuple(dict.fromkeys((*earlier.families, *later.families))),
        without=tuple(dict.fromkeys((*earlier.without, *later.without))),
        rarest=later.rarest if earlier.rarest is None else earlier.rarest,
    )


def are_alike(one: Duration, other: Duration) -> bool:
    """As 365 days and a year are."""
    return isclose(one.rough_minutes, other.rough_minutes, rel_tol=0.02)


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
    if name in _ONE_EACH:
        raise Contradiction(f"one {_ONE_EACH[name]}", "another", name)
    raise Contradiction(method_words.setting(name, one[0]), method_words.setting(name, other[0]), name)


def _with_more(earlier: tuple[N, ...], later: tuple[N, ...], field: str) -> tuple[N, ...]:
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


def is_longer(one: Duration, other: Duration) -> bool:
    return one.rough_minutes > other.rough_minutes and not are_alike(one, other)


def risk_window_of(one: RiskWindow) -> RiskWindow:
    return RiskWindow(start=one.start, horizon=one.horizon, censoring=one.censoring)


def censoring_under(own: RiskWindow, shared: RiskWindow) -> tuple[Censoring, ...]:
    found = {one.at: one for one in shared.censoring}
    says_more = {one.at: one for one in own.censoring if one != Censoring(at=one.at) or one.at not in found}
    return tuple((found | says_more).values())


def under(own: RiskWindow | None, shared: RiskWindow | None) -> RiskWindow:
    """The shared window, but for what the other says. Whoever uses it checks that it starts before it ends."""
    own, shared = own or RiskWindow(), shared or RiskWindow()
    sides = {name: getattr(own, name) or getattr(shared, name) for name in ("start", "horizon")}
    return own.model_copy(update=sides | {"censoring": censoring_under(own, shared)})


def added(earlier: AnalysisReading, later: AnalysisReading) -> AnalysisReading:
    if earlier.adjustment == "none" and later.covariates and not later.adjustment:
        raise Contradiction("no adjustment", "covariates", "adjustment")
    if later.adjustment == "none" and earlier.covariates and "adjustment" not in later.implied:
        raise Contradiction("covariates", "no adjustment", "covariates", "adjustment")
    return joined(earlier, later)


def prevailing(earlier: AnalysisReading, later: AnalysisReading) -> AnalysisReading | None:
    """The later passage, with as much of the earlier ones as goes with it."""
    try:
        return added(earlier, later)
    except Contradiction as clash:
        rest = _without(earlier, clash.fields, later)
        return None if rest == earlier else prevailing(rest, later)


def _without(earlier: AnalysisReading, fields: Sequence[str], later: AnalysisReading) -> AnalysisReading:
    """Without what stands in the way of the later passage."""
    blank = AnalysisReading()
    update: dict[str, Any] = {}
    for name in fields:
        value, theirs = getattr(earlier, name), getattr(later, name)
        if name in ("covariates", "subgroups") and theirs:
            names = {one.name.casefold() for one in theirs}
            update[name] = tuple(one for one in value if one.name.casefold() not in names)
        elif name == "follow_up":
            update[name] = under(theirs, value)
        elif name == "contrasts":
            update["implied"] = (*earlier.implied, name) * (name not in earlier.implied)
        else:
            update[name] = getattr(blank, name)
    return earlier.model_copy(update=update)


def stated(one: AnalysisReading, whole: AnalysisReading) -> Analysis:
    """With those of its covariates and subgroups that stand, each with its window."""
    fields = {name: getattr(one, name) for name in Analysis.model_fields}
    for name in ("covariates", "subgroups"):
        fields[name] = with_window(
            tuple(part for part in fields[name] if part in getattr(whole, name)), whole.look_back
        )
    return Analysis(**fields | {"generated": _generated(whole) if one.generated else None})


def _generated(whole: AnalysisReading) -> Generated | None:
    """With the protocol's look-back for the families that have no window."""
    if not whole.generated or "generated" in whole.implied:
        return None
    families = tuple(
        one if one.window or one.is_of_the_person else one.model_copy(update={"window": whole.look_back})
        for one in whole.generated.families
    )
    usual = usual_families(whole.look_back) if whole.look_back else ()
    return whole.generated.model_copy(update={"families": families or usual})


def before_risk(prior: Window | None, start: Bound | None) -> Window | None:
    if prior != UNTIL_RISK_STARTS:
        return prior
    return Window(end=start.model_copy(update={"inclusive": not start.inclusive})) if start else ON_OR_BEFORE


def with_stopping(censoring: tuple[Censoring, ...], stopping: Censoring | None) -> tuple[Censoring, ...]:
    """Stopping as the protocol defines it elsewhere, for what these words leave unsaid."""
    if not stopping:
        return censoring
    defined = ("gap", "grace", "stockpiling")
    return tuple(
        one.model_copy(update={name: getattr(one, name) or getattr(stopping, name) for name in defined})
        if one.at == "stopping"
        else one
        for one in censoring
    )
