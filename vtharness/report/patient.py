"""One patient's explanation, in words."""

from vtharness.contracts.explanation import Explanation, PartEvidence
from vtharness.report.text import wrapped

_TRUTHS = {True: "true", False: "false", None: "unknown"}


def explanation(found: Explanation) -> str:
    if not found.entry:
        return f"Patient {found.patient_id} is left out of the base cohort: {found.left_out}."
    failed = [one.id for one in found.criteria if not one.passed]
    verdict = f"not eligible, failing {', '.join(failed)}" if failed else "eligible"
    head = (
        f"Patient {found.patient_id}: arm {found.arm}, time zero {found.index_time}, {verdict}. A * marks a "
        "deciding row."
    )
    blocks = [f"{head}\n{_part(found.entry)}"]
    for one in found.criteria:
        title = f"{one.id} {'passed' if one.passed else 'FAILED'} (met: {_TRUTHS[one.met]}): "
        blocks.append(
            "\n".join([wrapped(one.text, 0, title), *(map(_part, one.parts) if one.parts else ["  Waived."])])
        )
    return "\n\n".join(blocks)


def _part(part: PartEvidence) -> str:
    lines = [wrapped(part.rule, 2, f"{_TRUTHS[part.truth]}: ")]
    for row in part.rows:
        fields = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in row.fields.items())
        lines.append(wrapped(f"{row.table}: {fields or 'not recorded'}", 4, "* " if row.decided else "  "))
    return "\n".join(lines + ["      No row."] * (not part.rows))
