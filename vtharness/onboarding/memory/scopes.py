"""How far the answer to each kind of question carries. A kind that is not named here carries nowhere."""

from collections.abc import Collection
from dataclasses import dataclass

from vtharness.contracts.questions import CODES_FOR, LEAVE_OUT, NO_ESTIMATE, SET_ASIDE, Answer
from vtharness.knowledge.lessons import Scope
from vtharness.reasoners.builtin.asking import WAIVE
from vtharness.roles.cells import NO_ENDS


@dataclass(frozen=True)
class Reach:
    scope: Scope
    may_widen: bool = False
    """It is one protocol's choice, which a site may make its rule."""


# How the site keeps its records.
_SITE = (
    *("rows with no admission", "dose count", "absent", "midnights", "observation of", "deaths with no time"),
    NO_ENDS,
)
# What one concept's rows look like. The answer holds while the question shows the same names and cells.
_CONCEPT = (
    *("suspicious names", "brand names", "carriers", "items", "no numbers", "descendants", "dated rows", "time of"),
    *("specimens", "namesakes", "encounter classes"),
    *("route", "finding", "admission_type", "position", "dose in", "number of doses per day", "missing end", "no end"),
)
_CONVENTIONS = (
    *("record", "other record", "history", "diagnoses early in a stay", "days of a stay", "unmeasured organ"),
    *("calendar period", "onset", "death first", "usual window", WAIVE),
)
# What a passage means, or leaves unsaid.
_WORDS = (
    *("wording", CODES_FOR, "no match", "window", "direction", "unit", "units", "qualifier"),
    *("current use", "length of stay", "dose per", "doses at time zero", "earlier record", "source concepts"),
    *("kind of stay", "of whom", "same moment", "the reading of", "which admission", "which event", "assignment"),
    *("side of the event", "route of the first dose", "and", "together", "span", "landmark", "baseline", "KDIGO"),
    *("readmission", "first day of readmission", "reason for admission", "rate", "events on the index date"),
    *("dated by", "which value"),
)
KINDS = (*_SITE, *_CONCEPT, *_CONVENTIONS, *_WORDS)
# These begin like a kind above, and rest on the arms too.
_OF_THE_WHOLE = ("current use of a study drug",)
# Other questions have the same topic, and ask what a passage means.
_CONVENTION_OFFERS = {"history": "earlier admissions only", "onset": "count it, dated at discharge"}


def reach_of(answer: Answer, of_the_site: Collection[str]) -> Reach | str:
    """Or why it has none. `of_the_site` are the topics that its skills add: traits and cautions."""
    question, topic = answer.question, answer.question.topic
    if not answer.is_a_persons:
        return "a model chose it" if answer.origin == "model" else "it was taken by default or in bulk"
    if question.takes_note or answer.text not in question.options:
        return "it was a hint for a model"
    if answer.text in (SET_ASIDE, NO_ESTIMATE, LEAVE_OUT) or (answer.text == WAIVE and topic != WAIVE):
        return "it gives up a part of this protocol"
    if topic in of_the_site:
        return Reach("site")
    kinds = [one for one in KINDS if _is_of(topic, one)]
    if not kinds or topic in _OF_THE_WHOLE:
        return "it rests on the rest of this protocol"
    kind = max(kinds, key=len)
    if kind in _SITE or kind in _CONCEPT:
        return Reach("site" if kind in _SITE else "concept")
    return Reach("words", kind in _CONVENTIONS and _CONVENTION_OFFERS.get(kind, answer.text) in question.options)


def _is_of(topic: str, kind: str) -> bool:
    return topic == kind or topic.startswith((f"{kind} ", f"{kind}:"))
