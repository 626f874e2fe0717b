"""An inclusion that says no more than time zero does. It keeps its id, and has the design's own events as its rule."""

from dataclasses import replace

from vtharness.contracts import rules
from vtharness.contracts.protocol import AtEvent
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import ANY_TIME, Bound, Window
from vtharness.reasoners.builtin.at_event import NAMES_ZERO, EventReading, drugs_in, identity
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import ALL
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.shorthand import anchor_of, anchor_spans
from vtharness.reasoners.builtin.truths import some

_NOW = Window(start=Bound(inclusive=True), end=Bound(inclusive=True))
_USE_OF = Regex(
    r"(?i)(?:(?:an? )?(?:new|first[- ]time|incident) (?:users?|use) of|(?:an? )?(?:exposure|exposed) to"
    r"|(?:use|users?) of"
    r"|treat(?:ed|ment) with|initiat(?:ion|ors?) of) (?P<drugs>[^.;]{1,200})[.;]?"
)


def restated(text: str, language: Language, context: Context) -> rules.Truth | None:
    if not context.setting.arms:
        return None
    return (_of_the_event if anchor_of(context.setting.time_zero) else _of_first_use)(text, language, context)


def _of_first_use(text: str, language: Language, context: Context) -> rules.Truth | None:
    """ "Exposure to A or B", where those are all the arms' drugs and no time is given."""
    found, arms = _USE_OF.fullmatch(text), context.setting.arms
    words = language.words(found["drugs"]) if found else []
    is_any = [word.type for word in words] == ["STUDY_DRUG"]
    is_listed = {word.type for word in words} - {"COMMA"} == {"TERM", "OR"}
    named = {one.name for one in drugs_in(words)} == {one.name for arm in arms for one in arm.events.concepts}
    if not (is_any or (is_listed and named)):
        return None
    return some(1, [rules.Exists(events=arm.events.model_copy(update={"window": _NOW})) for arm in arms])


def _of_the_event(text: str, language: Language, context: Context) -> rules.Truth | None:
    design, arms = context.setting.time_zero, context.setting.arms
    if not (isinstance(design, AtEvent) and design.anchor and arms):
        return None
    words = language.words(text)
    if not NAMES_ZERO.search(text) and not (drugs_in(words)[1:] and anchor_spans(words[:4], context)):
        return None
    found = EventReading(language, replace(context, side=None))
    try:
        found.add(text, defines=True)
    except Unread:
        return None
    said = dict(found.stated)
    anchor, drugs = said.pop("anchor", None), {one for arm in arms for one in arm.events.concepts}
    if not anchor or identity(anchor) != identity(design.anchor):
        return None
    if any(getattr(design, name) != value for name, value in said.items() if name != "records"):
        return None
    if any({one.name for one in listed} != {one.name for one in drugs} for listed in found.drug_lists):
        return None
    event = design.anchor.model_copy(update={"window": _NOW})
    treated = [arm.events.model_copy(update={"window": design.assigned}) for arm in arms]
    if design.same_encounter:
        near = rules.Near(events=event, same_encounter=True)
        treated = [one.model_copy(update={"window": one.window or ANY_TIME, "near": (near,)}) for one in treated]
    parts = [some(1, [rules.Exists(events=one) for one in treated])] * ("assigned" in said)
    return some(ALL, [rules.Exists(events=event), *parts, *found.provided])
