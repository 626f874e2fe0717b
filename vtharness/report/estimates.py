"""Diagnostics, estimates and the sensitivity analysis, for a terminal."""

from collections import Counter
from collections.abc import Sequence
from math import log

from vtharness.contracts.estimates import Calibration, Comparison, Diagnostic, Estimate
from vtharness.contracts.findings import PRIMARY, Compared, Ended, Findings, Headline, Sensitivity
from vtharness.report import generated
from vtharness.report.text import table, wrapped

HIDDEN = "Estimates are hidden until this revision is approved (`vtharness approve`)."
DIAGNOSTICS = {
    "balance": "largest standardised difference",
    "equipoise": "equipoise",
    "effective_sample_size": "effective sample size",
    "minimum_detectable_ratio": "minimum detectable ratio",
}
SAME_ERROR = "With no positive controls, the systematic error is assumed not to vary with the true effect."
OWN_DESIGN = (
    "Patients who had this outcome before are left out of it. The rest were matched or stratified again, by the same "
    "scores, and its diagnostics are of that design."
)
_ENOUGH_CONTROLS = 30
_PLOT_WIDTH = 25


def diagnostic(one: Diagnostic) -> str:
    value = (
        "cannot be computed" if one.value is None else f"{one.value:,.0f}" if one.value >= 100 else f"{one.value:.3g}"
    )
    return f"{DIAGNOSTICS[one.name]} {value} (must be {one.passes_if.replace('_', ' ')} {one.threshold:g})"


def failures(failed: Sequence[Diagnostic]) -> str:
    return "; ".join(map(diagnostic, failed))


def interval(one: Estimate, in_percent: bool = False) -> str:
    if one.estimate is None:
        return f"not estimable: {one.not_estimable}"
    value, lower, upper = (
        "?" if cell is None else f"{100 * cell:.1f}%" if in_percent else f"{cell:#.3g}".rstrip(".")
        for cell in (one.estimate, one.lower, one.upper)
    )
    return f"{value} ({lower} to {upper})"


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}" if value < 0.1 else f"p = {value:.2f}"


def calibration_limits(found: Calibration) -> str:
    few = " With so few controls that error is itself uncertain, so the calibrated interval is too narrow."
    return SAME_ERROR + few * (found.n_estimable < _ENOUGH_CONTROLS)


def excludes_one(one: Estimate) -> bool:
    return one.lower is not None and one.upper is not None and not one.lower <= 1 <= one.upper


def findings(whole: Findings) -> str:
    found = whole.without_named()
    blocks = ["Diagnostics and estimates (with 95% intervals)"]
    for pair in (one for one in found.designs if not one.subgroup):
        if lines := generated.described(pair.design):
            blocks.append("\n".join([f"Covariates: {pair.arm} against {pair.comparator}", *lines]))
    blocks += [_outcome(one, found) for one in found.comparisons if not one.is_control]
    for name in dict.fromkeys(one.outcome_id for one in found.endings if not found.designs):
        ended = [one for one in found.endings if (one.variant, one.outcome_id) == (PRIMARY, name)]
        blocks.append("\n".join([f"{name}: there is one arm, so nothing is compared", *_endings(ended)]))
    controls: dict[tuple[str, str], list[Compared]] = {}
    for one in (one for one in found.comparisons if one.is_control and not one.subgroup):
        controls.setdefault((one.variant, one.arm), []).append(one)
    blocks += map(_controls, controls.values())
    if whole.named and whole.primary_id:
        blocks += [_variants(whole, one) for one in whole.of(whole.primary_id)]
    return "\n\n".join(blocks + [HIDDEN] * found.hidden)


def _outcome(one: Compared, found: Findings) -> str:
    design, lines = found.design_of(one), [_title(one)]
    lines += [wrapped(diagnostic(each), 2, "Passed:  " if each.passed else "FAILED:  ") for each in one.diagnostics]
    missing = {each.name: each.n_missing.treated + each.n_missing.comparator for each in design.balance}
    if any(missing.values()) and not one.subgroup:
        lines.append(wrapped("; ".join(f"{name} {n:,}" for name, n in missing.items() if n), 2, "Missing: "))
    same = [each for each in found.endings if (each.variant, each.outcome_id) == (one.variant, one.outcome_id)]
    if not one.subgroup:
        lines += _endings([each for each in same if each.arm in (one.arm, one.comparator)])
    for analysis in ("crude", "adjusted"):
        if comparison := getattr(one.effects, analysis, None):
            lines += _comparison(analysis, one, comparison)
    if one.effects and one.effects.calibration:
        lines += _calibration(one.effects.calibration)
    notes = [f"{each.name} is not in the propensity model: {each.reason}" for each in design.dropped]
    notes += [OWN_DESIGN] * one.has_own_design
    return "\n".join([*lines, *(wrapped(note, 2, "Note:    ") for note in (*notes, *design.notes))])


def _calibration(found: Calibration) -> list[str]:
    ratio = f"{found.measure.replace('_', ' ')} {interval(found.estimate)}"
    lines = [ratio if found.p_value is None else f"{ratio}, {p_value(found.p_value)}"]
    if found.error:
        lines.append(
            f"By {found.n_estimable} of {found.n_controls} negative controls, bias in the log ratio has mean "
            f"{found.error.mean:z.3f} and standard deviation {found.error.sd:.3f}. {calibration_limits(found)}"
        )
    return [wrapped("Calibrated", 2), *(wrapped(line, 4) for line in lines)]


def _controls(listed: Sequence[Compared]) -> str:
    """Those that have no estimate are only named."""
    first = listed[0]
    lines = [f"Negative controls: {_title(first).partition(': ')[2]}"]
    results = {one.outcome_id: one.effects.main for one in listed if one.effects}
    known = {name: one for name, one in results.items() if one.ratio.estimate}
    if not results:
        return "\n".join([*lines, wrapped(", ".join(one.outcome_id for one in listed), 2)])
    rows: list[list[object]] = [["", "", first.arm, first.comparator, "", ""]]
    for name, one in known.items():
        events = (f"{arm.n_events:,} of {arm.n_patients:,}" for arm in (one.arms.treated, one.arms.comparator))
        rows.append([name, one.measure.replace("_", " "), *events, interval(one.ratio), "*" * excludes_one(one.ratio)])
    if known:
        analysis = "adjusted" if first.effects and first.effects.adjusted else "crude"
        n_suspect = sum(excludes_one(one.ratio) for one in known.values())
        said = f"{n_suspect} of {len(known)} {analysis} intervals exclude 1 (*). Chance gives about one in twenty."
        lines += [wrapped(said, 2), table(rows, left=2)]
    if unknown := [name for name in results if name not in known]:
        lines.append(wrapped(", ".join(unknown), 2, "Not estimable: "))
    return "\n".join(lines)


def _variants(found: Findings, planned: Compared) -> str:
    """Side by side, with a forest plot on a log scale."""
    outcome, arms = planned.outcome_id, (planned.arm, planned.comparator)
    names = [name for name in (PRIMARY, *found.named) if found.of(outcome, name)]
    headlines = {name: one for name in names for one in found.headlines(outcome, name) if one.arm == planned.arm}
    lines = [f"Variants, on {outcome}: {' against '.join(arms)}." + " The line is at 1." * bool(headlines)]
    rows: list[list[object]] = [["", "", "", *arms]]
    for place, name in enumerate(names):
        (compared,) = (one for one in found.of(outcome, name) if one.arm == planned.arm)
        said, drawn = (
            [f"FAILED: {failures(compared.failed)}" if compared.failed else "all diagnostics passed"],
            ["", ""],
        )
        if one := headlines.get(name):
            value = "not estimable" if one.estimate.estimate is None else interval(one.estimate)
            drawn = [value, _bar(one, list(headlines.values()))]
            said = [f"{one.analysis} {one.measure.replace('_', ' ')}", one.estimate.not_estimable or "", *said]
            said += [f"calibrated {interval(one.calibrated)}"] if one.calibrated else []
        label = "as planned" if name == PRIMARY else name
        lines.append(wrapped(f"{label}: {'; '.join(filter(None, said))}", 2, f"{place}. "))
        rows.append([place, *drawn, *(found.eligible(name)[arm] for arm in arms)])
    return "\n".join([*lines, table(rows, left=3)])


def _endings(endings: Sequence[Ended]) -> list[str]:
    lines = []
    for at_risk, lead in ((True, ""), (False, "Never at risk: ")):
        counts: Counter[str] = Counter()
        for one in (one for one in endings if one.at_risk == at_risk):
            counts[one.reason] += one.n_patients
        listed = "; ".join(f"{reason} {count:,}" for reason, count in counts.most_common())
        lines += [wrapped(f"{lead}{counts.total():,} ({listed})" if lead else listed, 2, "Ended:   ")] * bool(counts)
    for arm in dict.fromkeys(one.arm for one in endings if one.part):
        parts = "; ".join(f"{one.part} {one.n_patients:,}" for one in endings if one.part and one.arm == arm)
        lines.append(wrapped(f"{arm}: {parts}", 2, "Parts:   "))
    return lines


def _title(one: Compared) -> str:
    subgroup = f", in the subgroup {one.subgroup}" if one.subgroup else ""
    variant = f" ({one.variant.replace('_', ' ')})" * (one.variant != PRIMARY)
    return f"{one.outcome_id}: {one.arm} against {one.comparator}{subgroup}{variant}"


def _comparison(analysis: str, one: Compared, found: Comparison) -> list[str]:
    arms = {one.arm: found.arms.treated, one.comparator: found.arms.comparator}
    day = "" if found.risk_day is None else f" by day {round(found.risk_day, 2):,g}"
    lines = [
        f"{name}: {arm.n_events:,} of {arm.n_patients:,} in {arm.person_days:,.0f} days; risk{day} "
        f"{interval(arm.risk, True)}"
        for name, arm in arms.items()
    ]
    ratios = {"hazard ratio": found.hazard_ratio, "odds ratio": found.odds_ratio, "risk ratio": found.risk_ratio}
    lines += [f"{name} {interval(ratio)}" for name, ratio in ratios.items() if ratio]
    lines.append(f"risk difference {interval(found.risk_difference, True)}")
    if found.e_value:
        lines.append(f"E-value {found.e_value.estimate:.3g}, and {found.e_value.limit:.3g} for the interval")
    lines += [*found.notes, *(f"{each.name} is not in the model: {each.reason}" for each in found.dropped)]
    failed = f" (FAILED: {', '.join(DIAGNOSTICS[each.name] for each in one.failed)})" * bool(one.failed)
    return [wrapped(f"{analysis.capitalize()}{failed}", 2), *(wrapped(line, 4) for line in lines)]


def sensitivity(found: Sensitivity) -> str:
    """With a forest plot on a log scale."""
    planned = found.scenarios[0]
    numbered = [
        wrapped((f"{one.about}: " if one.about else "") + one.change, 2, f"{place}. ")
        + (f"\n{wrapped(one.not_computed, 5, 'Not computed: ')}" if one.not_computed else "")
        for place, one in enumerate(found.scenarios)
    ]
    sizes: list[list[object]] = [
        [place, *one.eligible.values()] for place, one in enumerate(found.scenarios) if one.eligible
    ]
    blocks = ["\n".join(["Scenarios", *numbered])]
    if not planned.headlines:
        blocks += ["Eligible patients\n" + table([["", *planned.eligible], *sizes])]
    for first in planned.headlines:
        listed = {
            place: headline
            for place, one in enumerate(found.scenarios)
            for headline in one.headlines
            if headline.arm == first.arm
        }
        rows: list[list[object]] = [["", first.measure.replace("_", " "), "", first.arm, first.comparator, ""]]
        for place, headline in listed.items():
            counts = (found.scenarios[place].eligible[arm] for arm in (first.arm, first.comparator))
            value = "not estimable" if headline.estimate.estimate is None else interval(headline.estimate)
            rows.append([place, value, _bar(headline, list(listed.values())), *counts, _caveats(headline, first)])
        title = f"{first.outcome_id}: {first.arm} against {first.comparator}, {first.analysis}. The line is at 1."
        *cells, caveats = zip(*rows, strict=True)
        lines = table(list(zip(*cells, strict=True)), left=3).split("\n")
        blocks.append("\n".join([title, *(f"{a}  {b}".rstrip() for a, b in zip(lines, caveats, strict=True))]))
    if planned.headlines and any(one.kind == "other preparation" for one in found.scenarios):
        blocks.append(_event_rates(found))
    return "\n\n".join(blocks + [HIDDEN] * found.hidden)


def _event_rates(found: Sensitivity) -> str:
    planned = found.scenarios[0]
    rows: list[list[object]] = [["", *planned.eligible, "all"]]
    for place, one in enumerate(found.scenarios):
        if one.kind in ("as planned", "other preparation") and (counts := one.events):
            cells = [counts.get(arm, (0, 0)) for arm in planned.eligible]
            cells.append((sum(some for some, _ in cells), sum(of for _, of in cells)))
            rows.append([place, *(f"{some:,}/{of:,} ({some / of:.1%})" if of else "" for some, of in cells)])
    return f"{planned.headlines[0].outcome_id}: patients with the event, by the same-day rule\n{table(rows)}"


def _caveats(one: Headline, first: Headline) -> str:
    said = [one.analysis] * (one.analysis != first.analysis) + [one.estimate.not_estimable or ""]
    said += [f"FAILED: {', '.join(DIAGNOSTICS[each.name] for each in one.failed)}"] * bool(one.failed)
    return "; ".join(filter(None, said))


def _bar(one: Headline, among: Sequence[Headline]) -> str:
    limits = [log(cell) for each in among for cell in (each.estimate.lower, each.estimate.upper) if cell]
    low, high = min([0, *limits]), max([0, *limits])

    def at(ratio: float) -> int:
        return round((log(ratio) - low) / ((high - low) or 1) * (_PLOT_WIDTH - 1))

    cells, found = [" "] * _PLOT_WIDTH, one.estimate
    if found.lower and found.upper:
        cells[at(found.lower) : at(found.upper) + 1] = "-" * (at(found.upper) + 1 - at(found.lower))
    cells[at(1)] = "|"
    if found.estimate and found.lower:
        cells[at(found.estimate)] = "o"
    return "".join(cells)
