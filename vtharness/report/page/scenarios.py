"""The sensitivity analysis, as it may be shown."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from vtharness.contracts.estimates import Estimate
from vtharness.contracts.findings import Headline, Scenario, Sensitivity
from vtharness.report.page.baseline import by_arm
from vtharness.report.page.counts import Count, Guard, Ladder
from vtharness.report.page.flow import ByArm, Flow
from vtharness.report.page.results import WITHHELD, Side


@dataclass(frozen=True)
class Varied:
    """`headlines` are by treated arm, and are read for their estimates and verdicts alone."""

    scenario: Scenario
    eligible: ByArm
    headlines: dict[str, Headline]

    @property
    def label(self) -> str:
        about, change = self.scenario.about.replace("_", " "), self.scenario.change
        if self.scenario.kind == "variant":
            return change
        return f"{about[0].upper()}{about[1:]}: {change}" if about else change.capitalize()


def varied(found: Sensitivity, guard: Guard, flow: Flow, withheld: Collection[str]) -> list[Varied]:
    """`withheld` are the treated arms whose planned estimate is, or is a range."""
    planned = found.scenarios[0].eligible
    sizes = flow.eligible
    removed = {one.plan.id: one.removed for one in flow.criteria}
    ladders: dict[tuple[str, str, bool], Ladder] = {}

    def size(about: str, arm: str, count: int) -> Count:
        grows = count > planned[arm]
        # Whom a change to a criterion lets in, that criterion had removed.
        among = removed.get(about, {}).get(arm) if grows else sizes[arm]
        ladder = ladders.setdefault((about, arm, grows), guard.ladder(among))
        change = (ladder.show if about in removed else ladder.band)(abs(count - planned[arm]))
        return sizes[arm] + change if grows else sizes[arm] - change

    def headline(one: Headline) -> Headline:
        arms = (one.arm, one.comparator)
        patients, events = by_arm(one.n_patients, arms), by_arm(one.n_events, arms)
        cells = [cell for arm in arms for cell in (events[arm], patients[arm] - events[arm])]
        is_plain = one.arm not in withheld and not any(map(guard.is_small, cells))
        hidden = WITHHELD if all(events.values()) else Estimate(not_estimable="An arm has no events.")
        return one if is_plain else one.model_copy(update={"estimate": hidden, "calibrated": None})

    return [
        Varied(
            one,
            {arm: size(one.about, arm, count) for arm, count in one.eligible.items() if arm in sizes},
            {} if found.hidden else {each.arm: headline(each) for each in one.headlines},
        )
        for one in found.scenarios
    ]


def event_rates(
    scenarios: list[Varied], guard: Guard, arm: str, planned: Mapping[str, Side]
) -> list[tuple[str, dict[str, Side]]]:
    """Under each same-day rule. `planned` is how the report shows that treated arm and its comparator."""
    listed = [one for one in scenarios if one.scenario.kind in ("as planned", "other preparation")]
    found = [(one.label, one.headlines[arm]) for one in listed if arm in one.headlines]
    if len(found) < 2 or listed[0].headlines.get(arm) is None:
        return []

    def moved(shown: Count, was: int, now: int, room: Count | None) -> Count:
        change = guard.ladder(room if now > was else shown).band(abs(now - was))
        return shown + change if now > was else shown - change

    def side(name: str, one: Headline) -> Side:
        arms, shown = (one.arm, one.comparator), planned[name]
        was, now = ([by_arm(pair, arms)[name] for pair in (of.n_patients, of.n_events)] for of in (found[0][1], one))
        room = shown.patients - shown.events if now[0] <= was[0] else None
        return Side(moved(shown.patients, was[0], now[0], None), moved(shown.events, was[1], now[1], room))

    return [(label, {name: side(name, one) for name in planned}) for label, one in found]
