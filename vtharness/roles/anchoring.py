"""What a site must record for events to be judged by other events, and the questions where it does not."""

from collections.abc import Callable

from vtharness.compiler.bindings import has_field
from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.events import IDENTIFIED_BY, sharing_encounters
from vtharness.contracts.grounding import Candidate
from vtharness.contracts.time import OF_THE_ROW, Bound, Duration, Stay
from vtharness.roles.loop import Subject

_NEVER, _AT_DISCHARGE = "they share no encounter", "date it at discharge"


class Anchoring:
    def __init__(self, subject: Subject, chosen: Callable[[rules.Events], list[tuple[Candidate, Binding]]]) -> None:
        self._subject, self._chosen = subject, chosen

    def refuse_circles(self, part: object) -> None:
        """Events with no window define time zero, so nothing in them may rest on it."""
        for outer in rules.outer_events(part):
            if outer.window and outer.window.is_around_a_row:
                raise self._subject.block("anchor", f"Reword it: {rules.STRAY_ROW}.")
            if outer.window:
                continue
            within = find(outer, rules.Events)
            if any(one.ongoing or one.lasting or one.other_arm for one in within):
                what = "Current use, a stay's length and the other study drug rest on time zero, so they"
                raise self._subject.block("circular", f"{what} cannot define it.")
            if find(outer, Stay) or any(bound.anchor not in OF_THE_ROW for bound in find(outer, Bound)):
                text = (
                    f"The events around {outer.name} are placed by time zero or the index stay, so they cannot "
                    f"define time zero. Place them by {outer.name} itself, or make them a criterion."
                )
                raise self._subject.block("circular", text)
            if any(one.scale and one.scale.formula for events in within for one, _ in self._chosen(events)):
                text = "A computed value cannot anchor time zero, because it needs the age at time zero."
                raise self._subject.block("anchor", text)

    def check(self, part: object) -> None:
        for events in sharing_encounters(part):
            self.check_encounters(events)
        counts: list[rules.Count | rules.Near] = [*find(part, rules.Count), *find(part, rules.Near)]
        for count in counts:
            if count.of in IDENTIFIED_BY:
                self._check_field(count.events, IDENTIFIED_BY[count.of][0], count.of)
        for events in find(part, rules.Events):
            self._check_clock(find((events.era, events.after_gap), Duration), events)
            for near in events.near:
                if around := [bound for bound in find(near.events.window, Bound) if bound.anchor in OF_THE_ROW]:
                    for side in (events, near.events):
                        self._check_clock(find(around, Duration), side)
                        self._check_onset(side)

    def check_encounters(self, events: rules.Events) -> None:
        """Rows that name no encounter share none, which must not pass in silence where a whole table does."""
        chosen, name = self._chosen(events), events.name
        found = [(one, binding) for one, binding in chosen if one.found] or chosen
        if lacking := dict.fromkeys(one.binding for one, binding in found if not _is_linked(one, binding)):
            where = " or ".join(lacking)
            topic = f"encounters of {name} in {where}"
            text = f'It compares encounters, and no row of "{name}" in {where} names one.'
            if not any(has_field(binding, "encounter") for _, binding in chosen):
                advice = "Reword it with a window, such as the same day, or give the skill the field `encounter`."
                raise self._subject.block(topic, f"{text} {advice}")
            self._subject.ask(topic, f"{text} Reword it with a window, or choose.", (_NEVER,))

    def _check_field(self, events: rules.Events, field: str, counted: str) -> None:
        if lacking := [
            one.binding for one, binding in self._chosen(events) if one.found and not has_field(binding, field)
        ]:
            text = (
                f'It counts the {counted} of "{events.name}", and {lacking[0]} has no `{field}` to tell them apart. '
                "Reword it to count moments or days."
            )
            raise self._subject.block(counted, text)

    def _check_clock(self, lengths: list[Duration], events: rules.Events) -> None:
        if any(one.is_elapsed for one in lengths) and any(one.clock == "date" for _, one in self._chosen(events)):
            text = f'It counts in hours or minutes, but "{events.name}" has only dates here. Reword it in days.'
            raise self._subject.block("hours", text)

    def _check_onset(self, events: rules.Events) -> None:
        if any("coded_at_discharge" in binding.caveats for _, binding in self._chosen(events)):
            why = (
                f'It measures the time between "{events.name}" and another event, and this site dates diagnoses at '
                'discharge, after all else in the admission. Reword it with "in the same admission", or choose.'
            )
            self._subject.ask(f"time of {events.name}", why, (_AT_DISCHARGE,))


def _is_linked(candidate: Candidate, binding: Binding) -> bool:
    rows = sum(one.rows for one in candidate.found)
    return has_field(binding, "encounter") and not 0 < rows <= candidate.unlinked_rows
