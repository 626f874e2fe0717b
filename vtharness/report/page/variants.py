"""The named variants beside the study as planned, as they may be shown."""

from collections.abc import Collection
from dataclasses import dataclass

from vtharness.contracts.estimates import DiagnosticName
from vtharness.contracts.findings import PRIMARY, Findings, Scenario, Sensitivity
from vtharness.report.page.counts import Guard
from vtharness.report.page.flow import Flow
from vtharness.report.page.scenarios import Varied, varied


@dataclass(frozen=True)
class Named:
    shown: Varied
    failed: dict[str, list[DiagnosticName]]
    """By treated arm. These are known while estimates are hidden, too."""


def named(findings: Findings, guard: Guard, flow: Flow, withheld: Collection[str]) -> list[Named]:
    """The first is the study as planned. `withheld` are the treated arms whose planned estimate is, or is a range."""
    if not findings.named or not findings.primary_id:
        return []
    names = (PRIMARY, *findings.named)
    scenarios = (
        Scenario(
            kind="as planned" if name == PRIMARY else "variant",
            change="as planned" if name == PRIMARY else name,
            eligible=findings.eligible(name),
            headlines=findings.headlines(findings.primary_id, name),
        )
        for name in names
    )
    shown = varied(Sensitivity(scenarios=tuple(scenarios), hidden=findings.hidden), guard, flow, withheld)
    return [
        Named(one, {each.arm: [check.name for check in each.failed] for each in findings.of(findings.primary_id, name)})
        for name, one in zip(names, shown, strict=True)
    ]
