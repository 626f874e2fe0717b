"""Reads a list of covariates. Whatever its members leave open is asked once for the whole list."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import takewhile
from typing import TypeVar

from vtharness.contracts import rules
from vtharness.contracts.endpoints import AnalysisReading, Category, Covariate, Trait
from vtharness.contracts.joining import joined
from vtharness.contracts.questions import LEAVE_OUT
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text
from vtharness.reasoners.briefs import USE_THE_LIST
from vtharness.reasoners.builtin.context import Undecided
from vtharness.reasoners.builtin.endpoints import generated
from vtharness.reasoners.builtin.endpoints.members import Shared, runs_of
from vtharness.reasoners.builtin.endpoints.pieces import Reader, listing, trimmed
from vtharness.reasoners.builtin.endpoints.traits import AT_BASELINE, in_window, is_measured, trait_of, worst
from vtharness.reasoners.builtin.language import Unread

T = TypeVar("T")
_Member = tuple[Covariate | None, Shared]

LEAVE_THESE_OUT = "leave these out"
UNREAD = "unread covariates:"
# The line that an answer adds to a passage.
IN_THEIR_PLACE = "In place of the covariates that were not understood: "

_ONLY_VALUES, _EVERY, _NO_OTHER = "only the measurements", "every covariate", "none of them"
_ALSO, _ONLY_LAST = "it holds for them too", "it holds for the last alone"
_OF_HISTORY = "A comorbidity counts if it is recorded at any time before time zero, not only in the baseline window."
_LEADING = Regex(r"(?i)first|worst|lowest|highest|mean")
_HOW_TO_REWORD = (
    'To reword just {these} and keep the rest, begin with "instead:", as in "instead: lowest hemoglobin, heart '
    'failure (ICD-10 I50)". Any other words replace the whole passage.'
)
_ONLY_RACE = "Race is adjusted for as the site records it. Ethnicity is no covariate of its own."


def reworded_in_part(topic: str, words: str, answer: str) -> str | None:
    """The passage, if the answer rewords only its unread covariates."""
    found = re.fullmatch(r"(?is)\s*instead ?: *(.+)", answer) if topic.startswith(UNREAD) else None
    return f"{words}\n{IN_THEIR_PLACE}{' '.join(found[1].split())}" if found else None


def covariates_of(reader: Reader, item: Text, is_large_scale: bool = False) -> AnalysisReading:
    """`item.text` is a list, or with sub-items their heading."""
    by_domain, named = generated.apart(item, is_large_scale)
    members = _Listing(replace(reader, offers={}))
    members.add(named)
    while members.unread and reader.instead:
        members.go_past_the_unread()
        members.add(Text(reader.instead.pop(0)))
    return joined(by_domain, members.settled())


def alone(reader: Reader, kind: str, name: str, read: Callable[[], T], default: str | None = None) -> T | None:
    """What cannot be read is asked about by itself. None if it is to be left out."""
    try:
        return read()
    except Undecided as undecided:
        doubt = undecided.doubt
        topic = doubt.topic if doubt.options else f"{kind} {name}"
        if reader.context.answers.get(topic) == LEAVE_OUT:
            return None
        update = {"topic": topic, "text": f'The {kind} "{name}": {doubt.text}', "options": (*doubt.options, LEAVE_OUT)}
        more = {"default": doubt.default or default, "unknown": "", "is_of_a_subgroup": kind == "subgroup"}
        raise Undecided(doubt.model_copy(update=update | more)) from None


@dataclass
class _Listing:
    reader: Reader
    found: list[tuple[Covariate, Shared]] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """By name: why."""
    left_out: list[str] = field(default_factory=list)
    choices: list[Undecided] = field(default_factory=list)

    def add(self, item: Text) -> None:
        for run in runs_of(self.reader, item, Shared(self.reader.look_back)):
            read = [(self._member(*one), one[1]) for one in run]
            try:
                read = self._with_leading_statistic(self._with_last_window(read))
            except Undecided as choice:
                self.choices.append(choice)
            self.found += [(one, shared) for one, shared in read if one]

    def _member(self, item: Text, shared: Shared) -> Covariate | None:
        name = re.sub(r"(?i)^(?:the|an?) ", "", trimmed(item.text))
        try:
            rule = trait_of(self.reader, item)
            if "worst" in shared.statistics and _takes_a_statistic(name, rule):
                worst(self.reader, rule)
            if set(shared.statistics) - {"worst"} and isinstance(rule, rules.Results):
                raise Unread(f'Say which result is tested, as in "{shared.statistics[0]} {name}".')
        except Undecided as undecided:
            doubt = undecided.doubt
            if doubt.options:
                self.choices.append(Undecided(doubt.model_copy(update={"text": f'"{name}": {doubt.text}'})))
            else:
                self.unread[name] = doubt.text
            return None
        return Covariate(name=name, rule=rule)

    def _with_last_window(self, read: list[_Member]) -> list[_Member]:
        if not read or not (last := read[-1][0]):
            return read
        own = read[-1][1]
        if own.statistics and (bare := [one.name for one, shared in read[:-1] if one and _is_bare((one, shared))]):
            why = f'What follows "{last.name}" in brackets could hold for {", ".join(bare)} too.'
            if self.reader.chosen(f"which value: {', '.join(bare)}", why, _ALSO, _ONLY_LAST, default=_ALSO) == _ALSO:
                read = [(one, own if one and one.name in bare else shared) for one, shared in read]
        free = [one for one, shared in read[:-1] if one and shared.window == self.reader.look_back]
        dated = dict(zip(free, _sharing(self.reader, free, last), strict=True))
        return [(one and dated.get(one, one), shared) for one, shared in read]

    def _with_leading_statistic(self, read: list[_Member]) -> list[_Member]:
        """In "first lactate, creatinine and INR", the first word may be said of all three."""
        for place, (one, _) in enumerate(read, start=1):
            named = one and isinstance(one.rule, rules.Summary) and _LEADING.match(one.name)
            if named and (bare := list(takewhile(_is_bare, read[place:]))):
                said, names = named[0].lower(), ", ".join(each.name for each, _ in bare if each)
                options = f"the {said} value", "the most recent value"
                why = f'"{named[0]}" could hold for what follows it too. Which value is taken of {names}?'
                if self.reader.chosen(f"which value: {names}", why, *options, default=options[0]) == options[0]:
                    read[place : place + len(bare)] = [(each, replace(own, statistics=(said,))) for each, own in bare]
        return read

    def go_past_the_unread(self) -> None:
        """The answer about them has also accepted the lists so far."""
        self.left_out += self.unread
        self.unread, self.reader = {}, replace(self.reader, offers={})

    def _uncoded(self) -> list[Covariate]:
        return [one for one, _ in self.found if self.reader.offered_in(one)]

    def settled(self) -> AnalysisReading:
        """Rewording comes first, since the answers to the other questions hold only for the same words."""
        self._ask_about_the_unread()
        self._ask_about_the_lists()
        if self.choices:
            raise self.choices[0]
        terms = self.reader.context.terminology
        covariates = [
            one.model_copy(update={"rule": in_window(self._summarised(one, shared), shared.window, terms)})
            for one, shared in self.found
        ]
        is_race_alone = any(isinstance(one.rule, Category) and "ethnic" in one.name.lower() for one in covariates)
        rest = AnalysisReading(
            set_aside=tuple(f"the covariate {name}" for name in self.left_out),
            notes=(_ONLY_RACE,) * is_race_alone + (_OF_HISTORY,) * any(shared.is_history for _, shared in self.found),
        )
        return reduce(joined, (AnalysisReading(covariates=(one,)) for one in covariates), rest)

    def _ask_about_the_unread(self) -> None:
        if not self.unread:
            return
        is_one = len(self.unread) == 1
        lines = [f'The covariate "{name}": {_without_advice(why)}' for name, why in self.unread.items()]
        lines += [_HOW_TO_REWORD.format(these="this" if is_one else "these")] * bool(self.found)
        if offers := self.reader.offered_in(self._uncoded()):
            lines += ['To leave out, or to answer with "instead:", also accepts these lists.', listing(offers)]
        self.reader.chosen(
            f"{UNREAD} {', '.join(self.unread)}", "\n".join(lines), LEAVE_OUT if is_one else LEAVE_THESE_OUT
        )
        self.go_past_the_unread()

    def _ask_about_the_lists(self) -> None:
        uncoded = self._uncoded()
        if self.reader.confirm(uncoded, LEAVE_OUT if len(uncoded) == 1 else LEAVE_THESE_OUT) != USE_THE_LIST:
            self.found = [(one, shared) for one, shared in self.found if one not in uncoded]
            self.left_out += [one.name for one in uncoded]

    def _summarised(self, one: Covariate, shared: Shared) -> Trait:
        if not shared.statistics or not _takes_a_statistic(one.name, one.rule):
            return one.rule
        which = shared.statistics[0]
        if len(shared.statistics) > 1:
            names = [
                each.name for each, own in self.found if own == shared and _takes_a_statistic(each.name, each.rule)
            ]
            why = f"It leaves open which value is taken of {', '.join(names)}."
            options = [f"the {each} value" for each in shared.statistics]
            which = (
                self.reader.chosen(f"which value: {', '.join(names)}", why, *options)
                .removeprefix("the ")
                .removesuffix(" value")
            )
        statistic = worst(self.reader, one.rule) if which == "worst" else which.replace(" ", "_")
        return one.rule.model_copy(update={"statistic": statistic})


def _is_bare(member: _Member) -> bool:
    one, shared = member
    return bool(one and not shared.statistics and _takes_a_statistic(one.name, one.rule))


def _takes_a_statistic(name: str, rule: Trait) -> bool:
    is_named = re.search(r"(?i)\b(?:recent|last|latest|baseline)\b", name)
    return isinstance(rule, rules.Summary) and rule.statistic == "most_recent" and not is_named


def _without_advice(why: str) -> str:
    """How to reword is said once, for all."""
    return why.removesuffix(" Reword it in plainer terms.")


def _sharing(reader: Reader, earlier: Sequence[Covariate], last: Covariate) -> Sequence[Covariate]:
    """A window at the end of a list holds for every member, unless another has one of its own."""
    windows = list({one.window: None for one in rules.outer_events(last) if one.window})
    if len(windows) != 1 or not windows[0].start or isinstance(last.rule, rules.Score):
        return earlier
    window, terms = windows[0].model_copy(update={"holds": None}), reader.context.terminology
    undated = [one for one in earlier if in_window(one.rule, window, terms) != one.rule]
    if any(
        events.window and events.window.start
        for one in earlier
        if one not in undated
        for events in rules.outer_events(one)
    ):
        return earlier
    if (
        undated
        and window != reader.look_back
        and (is_measured(last) or any(AT_BASELINE.search(one.name) for one in undated))
    ):
        values = list(filter(is_measured, undated))
        shares = {_EVERY: undated, _NO_OTHER: []} | ({_ONLY_VALUES: values} if values and values != undated else {})
        names = ", ".join(f'"{one.name}"' for one in undated)
        why = f'The window of "{last.name}" ends the list. For which of these does it hold too: {names}?'
        usual = _EVERY if values == undated or not is_measured(last) else _ONLY_VALUES if values else _NO_OTHER
        undated = shares[reader.chosen("window of the list", why, *sorted(shares, key=usual.__ne__), default=usual)]
    return [
        one.model_copy(update={"rule": in_window(one.rule, window, terms)}) if one in undated else one
        for one in earlier
    ]
