"""One patient's path through the criteria. It holds patient data, so it is shown and never stored or logged."""

from datetime import datetime

from vtharness.contracts.base import Contract


class SourceRow(Contract):
    table: str
    fields: dict[str, str]
    decided: bool


class PartEvidence(Contract):
    rule: str
    truth: bool | None
    rows: tuple[SourceRow, ...]


class CriterionEvidence(Contract):
    id: str
    text: str
    met: bool | None
    passed: bool
    parts: tuple[PartEvidence, ...]


class Explanation(Contract):
    patient_id: str
    left_out: str | None = None
    arm: str | None = None
    index_time: datetime | None = None
    entry: PartEvidence | None = None
    criteria: tuple[CriterionEvidence, ...] = ()
