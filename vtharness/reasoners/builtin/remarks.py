"""Sentences near the arms and time zero that only restate what the design does anyway.

A remark is accepted when each of its words belongs to a small vocabulary and it has a known shape.
"""

import re
from collections.abc import Sequence

from vtharness.contracts.protocol import FirstUse, Landmark
from vtharness.contracts.time import MINUTES
from vtharness.reasoners.builtin.lexer import Word

_VOCABULARY = frozenset(
    [
        "a",
        "an",
        "the",
        "of",
        "to",
        "in",
        "on",
        "at",
        "by",
        "for",
        "from",
        "with",
        "and",
        "or",
        "that",
        "this",
        "these",
        "those",
        "their",
        "its",
        "it",
        "is",
        "are",
        "be",
        "was",
        "were",
        "will",
        "as",
        "who",
        "whose",
        "which",
        "whichever",
        "whom",
        "they",
        "them",
        "we",
        "there",
        "each",
        "every",
        "any",
        "either",
        "both",
        "neither",
        "nor",
        "one",
        "two",
        "three",
        "four",
        "five",
        "more",
        "than",
        "s",
        "if",
        "when",
        "has",
        "have",
        "had",
        "so",
        "then",
        "also",
        "between",
        "during",
        "within",
        "inside",
        "until",
        "up",
        "through",
        "below",
        "above",
        "following",
        "follows",
        "here",
        "patient",
        "patients",
        "person",
        "persons",
        "people",
        "participant",
        "participants",
        "anyone",
        "someone",
        "individual",
        "individuals",
        "subject",
        "subjects",
        "arm",
        "arms",
        "group",
        "groups",
        "cohort",
        "cohorts",
        "strategy",
        "strategies",
        "treatment",
        "treatments",
        "drug",
        "drugs",
        "medication",
        "medications",
        "agent",
        "agents",
        "study",
        "trial",
        "analysis",
        "base",
        "design",
        "class",
        "classes",
        "therapy",
        "given",
        "gives",
        "receive",
        "receives",
        "received",
        "receiving",
        "receipt",
        "administered",
        "administration",
        "administrations",
        "dose",
        "doses",
        "order",
        "orders",
        "ordered",
        "prescribed",
        "prescription",
        "prescriptions",
        "exposed",
        "exposure",
        "exposures",
        "use",
        "user",
        "users",
        "new",
        "treated",
        "start",
        "starts",
        "started",
        "starting",
        "starters",
        "initiate",
        "initiates",
        "initiating",
        "initiators",
        "initiation",
        "event",
        "events",
        "record",
        "records",
        "recorded",
        "first",
        "earliest",
        "time",
        "zero",
        "index",
        "date",
        "day",
        "moment",
        "same",
        "simultaneously",
        "together",
        "compare",
        "compares",
        "compared",
        "comparing",
        "comparison",
        "versus",
        "vs",
        "against",
        "head",
        "active",
        "comparator",
        "comparators",
        "reference",
        "emulate",
        "emulates",
        "emulated",
        "target",
        "defined",
        "define",
        "defines",
        "described",
        "listed",
        "studied",
        "considered",
        "means",
        "mean",
        "meaning",
        "assign",
        "assigned",
        "assigns",
        "assignment",
        "allocated",
        "allocation",
        "classified",
        "placed",
        "belongs",
        "belong",
        "joins",
        "join",
        "determines",
        "determined",
        "decides",
        "decided",
        "sets",
        "set",
        "fixes",
        "fixed",
        "according",
        "based",
        "assessed",
        "ascertained",
        "measured",
        "read",
        "taken",
        "excluded",
        "exclude",
        "left",
        "leave",
        "out",
        "dropped",
        "removed",
        "omitted",
        "enter",
        "enters",
        "entered",
        "entering",
        "once",
        "contributes",
        "row",
        "per",
        "qualify",
        "qualifies",
        "qualifying",
        "counts",
        "count",
        "counted",
        "landmark",
        "window",
        "period",
        "anchor",
        "admission",
        "icu",
        "hospital",
        "intensive",
        "care",
        "unit",
        "stay",
        "diagnosis",
        "procedure",
        "hours",
        "hour",
        "days",
        "ends",
        "end",
        "included",
        "inclusive",
        "including",
        "die",
        "dies",
        "died",
        "dead",
        "death",
        "known",
        "before",
        "alive",
        "must",
        "discharged",
        "discharge",
        "remain",
        "remains",
        "stays",
        "kept",
        "retained",
        "still",
        "even",
        "but",
        "whereas",
        "while",
        "none",
        "route",
        "ingredient",
        "ingredients",
        "descendants",
        "concept",
        "concepts",
        "level",
        "observed",
        "actually",
        "identified",
    ]
)
_OUT = r"(?:exclude|left out|leave out|dropped|removed|omitted)"
_BOTH = r"(?:\bboth(?! ends| days| dates)|more than one|two or more|\btwo (?:of|arms|study|drugs))"
_RESTRICTS = re.compile(rf"{_OUT}|\bmust\b|\bbefore\b|\balive\b|\bstill\b|\bdie|\bdea[dt]|\bdischarge")
_ASSIGNS = re.compile(
    r"assign|allocat|classif|placed|belong|\bjoin|determin|decide|\bsets?\b|\bfixe|\bdefine|\bis that|arm is"
)
_DESCRIBES = re.compile(
    r"compar|emulat|\b(?:arms|groups|strategies|cohorts)\b|\bonce\b|one row|\bmeans?\b|\bdesign\b|ingredient"
)
_ASSESSES = re.compile(r"assess|ascertain|measured|\bread\b|taken|count|window")


def is_remark(text: str, words: Sequence[Word], design: FirstUse | Landmark | None) -> bool:
    """With no design, whether it could be a remark in either."""
    said = _said(text, words)
    if set(re.findall(r"[^\W\d_]+", said)) - _VOCABULARY:
        return False
    lengths = {
        number.value * MINUTES[unit.value]  # type: ignore[operator, index]
        for number, unit in zip(words, words[1:], strict=False)
        if number.type == "NUMBER" and unit.type == "TIME_UNIT"
    }
    if any(word.type in ("DATE", "CODES") for word in words):
        return False
    if design is None:
        return (_in_first_use(said) and not lengths) or _in_landmark(said)
    if isinstance(design, Landmark):
        return lengths <= {design.after.rough_minutes} and _in_landmark(said) and not (lengths and "before" in said)
    return not lengths and _in_first_use(said)


def ties_by_day(text: str, words: Sequence[Word]) -> bool:
    said = _said(text, words)
    return bool(re.search(_OUT, said) and re.search(r"same (?:day|date)|on the index date", said))


def _said(text: str, words: Sequence[Word]) -> str:
    said = text.lower()
    for word in words:
        if word.type in ("TERM", "STUDY_DRUG") and (
            word.type == "TERM" or set(word.text.lower().split()) - _VOCABULARY
        ):
            said = said.replace(word.text.lower(), "drug")
    said = re.sub(
        r"(?:,? (?:and )?(?:not|rather than) (?:merely |just |only |simply )?(?:ordered|prescribed|orders))", "", said
    )
    said = re.sub(
        r"(?:are|is) not (?:included|eligible|analy[sz]ed|assigned)|(?:do|does) not (?:enter|qualify)",
        "are excluded",
        said,
    )
    said = re.sub(r"(?:are|is) not (?:excluded|left out)", "remain", said)
    return re.sub(r"only (?=once)|calendar ", "", re.sub(r"\bafter\b(?! time zero| the landmark| the index)", "from", said)
    )


def _in_first_use(said: str) -> bool:
    if re.search(r"landmark|window|anchor|admission|icu|hospital|intensive|\bstay|diagnosis|procedure|neither", said):
        return False
    if _RESTRICTS.search(said):
        together = re.search(r"same|simultaneously|together|at time zero|on the index date", said)
        return bool(together and re.search(_BOTH, said) and not _RESTRICTS.search(re.sub(_OUT, "", said)))
    if re.search(_BOTH, said) and not re.search(r"both (?:arms|groups|strategies|cohorts)", said):
        return False
    assigns = _ASSIGNS.search(said) and re.search(r"first|earliest|time zero|index|\bthat\b", said)
    return bool(assigns or _DESCRIBES.search(said))


def _in_landmark(said: str) -> bool:
    clauses = re.split(r";|, (?:but|whereas|while|and) (?=those|patients|people|a patient|anyone|one\b)", said)
    return all(_landmark_clause(clause) for clause in clauses)


def _landmark_clause(said: str) -> bool:
    leaves_out = re.search(_OUT, said)
    if "discharge" in said or re.search(r"\bstill in\b", said):
        return (
            not leaves_out and "must" not in said and bool(re.search(r"remain|\bstays?\b|kept|retained|included", said))
        )
    if re.search(r"\bdie|\bdea[dt]", said):
        return bool(leaves_out and re.search(r"\b(?:by|before|during|within|in|at)\b", said))
    if "alive" in said:
        return not leaves_out and not re.search(r"icu|hospital|intensive", said)
    if "before" in said and not re.search(r"on or before|at or before", said):
        return False
    if re.search(rf"{_BOTH}|neither|\bnone\b", said) and leaves_out:
        return True
    if leaves_out or "must" in said or re.search(rf"neither|\bnone\b|{_BOTH} (?!included|inclusive|arms|groups)", said):
        return False
    if re.search(
        r"(?:first|earliest) (?:dose|drug|order|treatment|administration|exposure)|(?:given|received) first", said
    ):
        return False
    return bool(_ASSIGNS.search(said) or _ASSESSES.search(said) or _DESCRIBES.search(said))
