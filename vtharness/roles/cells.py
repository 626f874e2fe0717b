"""Which spellings of a site count for a rule's routes, doses, results and ends, and the questions where none do."""

from collections.abc import Callable, Mapping, Sequence

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.events import INSTANT
from vtharness.contracts.grounding import Candidate, Cells, Grounding, Spelling, label_key
from vtharness.contracts.protocol import Arm
from vtharness.contracts.rules import Dose, Events, Label, Limit
from vtharness.roles.loop import Subject

LEAVE_OUT, COUNT = "leave them out", "count them"
_AT_START, _RUNNING = "they end where they start", "they still run"
NO_ENDS = "no ends in"
# With more unclear rows than this, the first option is no safe default.
FEW = 0.1
_LISTED, _WIDTH = 8, 40
_ONLY_STARTS = (
    "The skills or the source give {} no ends. Whatever it records would count only in a window that it starts in, "
    "and not if it began earlier and went on."
)
_NAMES = {"route": "route", "finding": "coded result", "admission_type": "type of admission", "position": "position"}


class CellReader:
    """For one concept's chosen candidates."""

    def __init__(self, subject: Subject, grounding: Grounding, concept: Concept, chosen: Sequence[Candidate]) -> None:
        self._subject, self._grounding, self._concept, self._chosen = subject, grounding, concept, chosen

    def cells(self, uses: Sequence[Events], arms: Sequence[Arm], counts_days: bool) -> list[Cells]:
        """One for each candidate. `uses` are the events that read the concept."""
        counts = {label: self._counts(label) for label in find(uses, Label)}
        doses = find(uses, Dose)
        for dose in doses:
            self._check_dose(dose)
        written = {limit.unit for limit in find(doses, Limit)}
        endless_count = self._runs_on(uses, counts_days)
        own_arm = self._arm(arms) if any(one.other_arm for one in uses) else None

        def of(candidate: Candidate) -> Cells:
            labels = {
                label_key(label): tuple(sorted(one.text for one in _spellings(candidate, label.field) if test(one)))
                for label, test in counts.items()
            }
            spelled = written | {one.text for one in candidate.spellings.get("dose", ()) if doses}
            units = {unit: size for unit, size in self._grounding.dose_units.items() if unit in spelled}
            runs_on = endless_count and "end" in candidate.spellings and not self._is_of_doses(candidate)
            return Cells(labels=labels, units=units, endless_count=runs_on, own_arm=own_arm)

        return [of(candidate) for candidate in self._chosen]

    def _counts(self, label: Label) -> Callable[[Spelling], bool]:
        key, what, name = label_key(label), _NAMES[label.field], " or ".join(label.any_of)
        covered = set(self._grounding.labels[key])
        grounded = self._grounding.of(self._concept)
        if not covered:
            raise self._subject.block(key, f'The skills know no {what} "{name}". Reword it, or add it to a skill.')
        if label.field == "finding" and not (grounded and grounded.is_coded):
            raise self._subject.block(key, f"{self._concept.name} is a number. Give a threshold in place of {name}.")

        def is_sure(one: Spelling) -> bool:
            return bool(one.meanings) and covered >= set(one.meanings)

        def is_unclear(one: Spelling) -> bool:
            return not is_sure(one) and (not one.meanings or bool(covered & set(one.meanings)))

        said = f"have no {what} that says whether they are {name}"
        is_lenient = self._ask(key, label.field, is_unclear, said, (LEAVE_OUT, COUNT)) == COUNT
        if sure := self._tally(label.field, is_sure):
            self._subject.note(f"{name}, for {self._concept.name}", _listed(sure, len(sure)), "skill")
        return lambda one: is_sure(one) or (is_lenient and is_unclear(one))

    def _check_dose(self, dose: Dose) -> None:
        name, known = self._concept.name, self._grounding.dose_units
        written = [limit.unit or "" for limit in find(dose, Limit)]
        if any(unit not in known for unit in written) or len({known[unit].kind for unit in written}) > 1:
            text = f"The dose of {name} needs units of one kind that the skills know, such as mg or units. Reword it."
            raise self._subject.block("dose", text)

        def is_unreadable(one: Spelling) -> bool:
            return one.text not in known or known[one.text].kind != known[written[0]].kind

        tests: dict[str, tuple[str, Callable[[Spelling], bool]]] = {"dose": (f"dose in {written[0]}", is_unreadable)}
        if dose.per == "day":
            tests["doses_per_day"] = ("number of doses per day", _is_empty)
        for field, (what, is_unclear) in tests.items():
            if self._tally(field, is_unclear) == self._tally(field, lambda _: True) != {}:
                text = f'No row of "{name}" has a {what} that can be read{self._unbound(field)}. Reword it.'
                raise self._subject.block(what, text)
            self._ask(what, field, is_unclear, f"have no {what} that can be read", (LEAVE_OUT,))

    def _runs_on(self, uses: Sequence[Events], counts_days: bool) -> bool:
        """Whether a row with no end still runs. In an era it never does."""
        if any(one.ongoing and not one.era for one in uses):
            said = "have no end, so they may or may not still run at time zero"
            return self._ask("missing end", "end", _is_empty, said, (LEAVE_OUT, COUNT)) == COUNT
        spans = [one for one in uses if one.are_spans]
        if not spans or self._concept.domain in INSTANT:
            return False
        timed = [one for one in self._chosen if "end" in one.spellings and not self._is_of_doses(one)]
        instant = [one for one in self._chosen if one not in timed and any(map(_is_empty, _spellings(one, "end")))]
        if instant:
            where = " or ".join(one.binding for one in instant)
            self._subject.note(f"a row of {where} with no end", "ends where it starts", "default")
        options = [_AT_START]
        if timed and not any(one.must_end for one in spans):
            options.insert(self._concept.domain != "encounter", _RUNNING)
        # Beside a table with ends, one without is a table of moments. Alone, it may lack what the rule is about.
        has_lengths = timed or any(map(self._is_of_doses, self._chosen))
        if not has_lengths and not counts_days and all(map(_looks_in_a_period, spans)):
            for one in instant:
                topic = f"{NO_ENDS} {one.binding}"
                self._subject.ask(topic, _ONLY_STARTS.format(one.binding), (_AT_START,), cause=topic)
            return False
        asked = CellReader(self._subject, self._grounding, self._concept, timed if has_lengths else instant)
        return asked._ask("no end", "end", _is_empty, "have no end, so their length is not known", options) == _RUNNING

    def _is_of_doses(self, candidate: Candidate) -> bool:
        """A dose that was given is over, whether or not it has an end."""
        return self._grounding.bindings[candidate.binding].records == ("given",)

    def _arm(self, arms: Sequence[Arm]) -> str | None:
        owners = [arm.name for arm in arms if self._concept in arm.events.concepts]
        if len(owners) > 1:
            text = f"Several arms have {self._concept.name}, so none has it as the other drug. Name what is meant."
            raise self._subject.block("other study drug", text)
        return owners[0] if owners else None

    def _tally(self, field: str, test: Callable[[Spelling], bool]) -> dict[str, int]:
        rows: dict[str, int] = {}
        for one in (one for candidate in self._chosen for one in _spellings(candidate, field) if test(one)):
            rows[one.text] = rows.get(one.text, 0) + one.rows
        return rows

    def _unbound(self, field: str) -> str:
        lacking = [one.binding for one in self._chosen if one.found and field not in one.spellings]
        return f" (the skills or the source lack that field for {' and '.join(lacking)})" if lacking else ""

    def _ask(
        self, topic: str, field: str, is_unclear: Callable[[Spelling], bool], said: str, options: Sequence[str]
    ) -> str | None:
        """It quotes cells of the source, so no model hears of it."""
        unclear, total = self._tally(field, is_unclear), sum(self._tally(field, lambda _: True).values())
        if not unclear:
            return None
        name, rows = self._concept.name, sum(unclear.values())
        listed = f": {_listed(unclear, _LISTED)}" if any(unclear) else ""
        text = f'{rows:,} of {total:,} rows of "{name}" {said}{self._unbound(field)}{listed}.'
        default = options[0] if rows <= FEW * total else None
        return self._subject.ask(f"{topic} of {name}", text, options, default, is_exact=True)


def _looks_in_a_period(events: Events) -> bool:
    """Starts alone can answer this in part. At one moment, or for a length, they would find nothing."""
    window = events.window
    if not window or events.must_end or events.lasting or window.ends_observed or window.holds != "any_part":
        return False
    start, end = window.start, window.end
    return not (start and end and (start.anchor, start.offset) == (end.anchor, end.offset))


def _is_empty(one: Spelling) -> bool:
    return not one.text


def _spellings(candidate: Candidate, field: str) -> tuple[Spelling, ...]:
    """A binding that lacks the field has it empty in every row."""
    rows = sum(one.rows for one in candidate.found)
    return candidate.spellings.get(field, (Spelling(text="", rows=rows),) * bool(rows))


def _listed(rows: Mapping[str, int], most: int) -> str:
    ranked = sorted(rows, key=lambda text: (-rows[text], text))
    shown = [f'"{text[:_WIDTH]}"' if text else "empty" for text in ranked[:most]]
    return ", ".join(shown) + f" and {len(ranked) - most} more" * (len(ranked) > most)
