"""Checks that the arms can be told apart, and agree with time zero."""

from vtharness.contracts import limits
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Arm
from vtharness.contracts.rules import Events, Label, Range
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import briefs
from vtharness.roles.loop import Subject
from vtharness.roles.reading import Reading

_TOO_FEW_ARMS = (
    "A comparison needs two or more arms, and {count} found. List them under a heading such as "
    '"Treatment strategies", or write them here: "Heparin: heparin given; Enoxaparin: enoxaparin given".'
)


def check_arms(reading: Reading, zero: briefs.TimeZeroReading | None, terms: Terminology, whole: Subject) -> None:
    """`whole` is the subject for what concerns no one arm. Only a contract may have a single arm."""
    is_given = any(entry.given and entry.part == "arm" for entry in reading.script.entries)
    if len(reading.all_arms) < (1 if is_given else 2):
        text = _TOO_FEW_ARMS.format(count="one was" if reading.all_arms else "none was")
        whole.ask("wording", text)
        reading.subjects[whole.about] = whole
    limits.refuse_past(limits.ARMS, len(reading.all_arms), "Arms", "Split the study.")
    names: set[str] = set()
    drugs: set[object] = set()
    earlier: list[Events] = []
    for identity, arms in reading.arms.items():
        for arm in arms:
            if arm.name.casefold() in names:
                reading.subjects[identity].ask("wording", f'Two arms are named "{arm.name}". Name them apart.')
            elif any(_share_rows(arm.events, other, terms) for other in earlier):
                reading.subjects[identity].ask(
                    "wording",
                    ("Another arm has the same treatment, so its patients would be in neither. Define the arms apart."),
                )
            names.add(arm.name.casefold())
            drugs |= ingredients(terms, arm.events.concepts)
            earlier.append(arm.events)
    if not zero or len(reading.all_arms) < 2:
        return
    subject = reading.subjects["time_zero"]
    strangers = [one for one in zero.mentions if not ingredients(terms, (one,)) & drugs]
    if strangers or any(ingredients(terms, listed) != drugs for listed in zero.drug_lists):
        subject.ask("wording", 'It names other drugs than the arms do. Write "the first dose of any study drug".')
    stated = {arm.events.records for arm in reading.all_arms} - {()}
    if zero.insists and stated - {zero.records}:
        subject.ask("wording", f"It speaks of drugs {zero.records[0]}, and an arm does not. Use one word in both.")
    elif zero.records and stated <= {zero.records}:
        for identity, arms in reading.arms.items():
            reading.arms[identity] = tuple(_with_records(arm, zero) for arm in arms)


def _share_rows(one: Events, other: Events, terms: Terminology) -> bool:
    """Arms of one drug may be told apart by its route or dose, or by the events around it."""

    def meanings(label: Label) -> set[str]:
        return {each for name in label.any_of for each in terms.meanings(label.field, name) or (name,)}

    pairs = [(a, b) for a in one.labels for b in other.labels if a.field == b.field]
    if one.near != other.near or any(not meanings(a) & meanings(b) for a, b in pairs):
        return False
    if one.dose and other.dose and one.dose.per == other.dose.per:
        if all(_is_below(a, b) or _is_below(b, a) for a in one.dose.test for b in other.dose.test):
            return False
    return bool(ingredients(terms, one.concepts) & ingredients(terms, other.concepts))


def ingredients(terms: Terminology, concepts: tuple[Concept, ...]) -> set[object]:
    found: set[object] = set()
    for concept in concepts:
        counted = [one for one in concept.codes if not one.excluded]
        found.update(terms.ingredients(concept.name) or counted or [concept.name])
    return found


def _is_below(one: Range, other: Range) -> bool:
    top, bottom = one.upper, other.lower
    if not top or not bottom or top.unit != bottom.unit:
        return False
    return top.value < bottom.value or (top.value == bottom.value and not (top.inclusive and bottom.inclusive))


def _with_records(arm: Arm, zero: briefs.TimeZeroReading) -> Arm:
    if all(concept.domain != "drug" for concept in arm.events.concepts):
        return arm
    return arm.model_copy(update={"events": arm.events.model_copy(update={"records": zero.records})})
