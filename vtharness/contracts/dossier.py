"""All that the report is written from."""

from pydantic import Field

from vtharness.contracts.base import Contract
from vtharness.contracts.findings import Findings, Sensitivity
from vtharness.contracts.study import Approval, Revision


class Dossier(Contract):
    revision: Revision = Field(description="The current one, which has products")
    history: tuple[Revision, ...] = Field(description="Every revision, the earliest first")
    approval: Approval | None = Field(description="The one in force")
    approvals: tuple[Approval, ...]
    stale: tuple[str, ...]
    findings: Findings | None = Field(description="None if the protocol has no outcome, or no estimate is made")
    sensitivity: Sensitivity | None = Field(description="None until it has been run on this revision")
    sql: dict[str, str] = Field(description="By file name")
