"""What `check` found, in words."""

from vtharness.contracts.checked import Checked
from vtharness.report import readback
from vtharness.report.text import counted, wrapped


def in_words(found: Checked) -> str:
    design = [wrapped(meaning, label=f"Arm {name}: ") for name, meaning in found.arms.items()]
    design += [wrapped(found.time_zero, label="Time zero: ")] * bool(found.time_zero)
    design += [wrapped(meaning, label=f"{name}: ") for name, meaning in found.outcomes.items()]
    design += [wrapped(found.analysis, label="Analysis: ")] * bool(found.analysis)
    design += [wrapped(meaning, label=f"Variant {name}: ") for name, meaning in found.variants.items()]
    design += [wrapped(note, label=f"Note on {name}: ") for name, notes in found.notes.items() for note in notes]
    design += [wrapped(", ".join(found.background), label="Not read as rules: ")] * bool(found.background)
    blocks = ["\n".join(design)]
    for one in found.criteria:
        lines = [f"{one.id}, {one.status.replace('_', ' ')}", wrapped(one.text, 2, "Words:   ")]
        rule, *notes = one.readback.split("\n")
        lines += [wrapped(rule, 2, "Read as: ")] * bool(rule) + [wrapped(note, 2, "Note:    ") for note in notes]
        for asked in (asked for asked in found.questions if asked.about == one.id):
            first, *more = asked.text.split("\n")
            lines += [wrapped(first, 2, "Asks:    "), *(wrapped(line, 11) for line in more)]
        blocks.append("\n".join(lines))
    blocks += readback.lists(found.lists)
    ids = {one.id for one in found.criteria}
    blocks += [readback.question(one) for one in found.questions if one.about not in ids]
    blocks += ["\n".join(["Warnings", *(wrapped(one, 2, "- ") for one in found.warnings)])] * bool(found.warnings)
    read = sum(one.status == "read" for one in found.criteria)
    blocks.append(f"Criteria read: {read} of {len(found.criteria)}. {counted(len(found.questions), 'question')}.")
    return "\n\n".join(filter(None, blocks))
