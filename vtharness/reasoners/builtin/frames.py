"""The words around a criterion: who is in or out, what a missing value means, and labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from vtharness.contracts.protocol import Side
from vtharness.reasoners.builtin.drafts import GROUPS, can_be_a_label
from vtharness.reasoners.builtin.lexer import Word

Verdict = Literal["pass", "fail"]

_POLICY_TYPES = frozenset(
    """PEOPLE WHO WITH WITHOUT NOT MISSING IF FRAME KEPT FAILED TERM IN PERIOD ZERO BEFORE PRIOR NUMBER
    TIME_UNIT COMMA COLON EQUALS FOR OF OR AND BUT RPAR AT AGE SEX_WORD EITHER""".split()
)
_POLICY_WORDS = frozenset(("this", "usable", "data", "here", "criterion", "we", "however", "too"))
_LABEL_TYPES = frozenset(
    """WORD TERM MARK AGE SEX_WORD OF AND OR SLASH PRIOR HISTORY PLACE ENCOUNTER ZERO OBSERVATION CHANGE
    WASHOUT PERIOD COMMA NOT ADULT IN AT LPAR RPAR""".split()
)
_LABEL_WORDS = frozenset(
    ("current", "active", "new", "concomitant", "recurrent", "frequent", "repeated", "risk", "older")
)

_YOUNG, _OLD = {"child", "children", "pediatric", "paediatric"}, {"older", "elderly"}
_IDLE_NOUNS = ("record", "records", "evidence", "documentation", "presence", "occurrence", "episode", "episodes")


def sides(words: Sequence[Word]) -> set[Side]:
    """The sides that the sentence itself claims."""
    # "To take part, ..." frames a sentence only at its start.
    claimed = {
        word.value for word in words if word.type == "FRAME" and not (word.start and word.text.startswith("to "))
    }
    found: set[Side] = {side for side in ("inclusion", "exclusion") if side in claimed}
    return found or {"inclusion" for word in words if word.type == "MUST"}


def unframed(words: Sequence[Word]) -> list[Word]:
    includes = "inclusion" in sides(words)
    ages = _said_by_the_age(words)
    kept: list[Word] = []
    for place, word in enumerate(words):
        follows_frame = place > 0 and words[place - 1].type == "FRAME"
        if word.type == "FRAME":
            continue
        if word.text.lower() in ages:
            word = replace(word, type="PEOPLE")
        if follows_frame and word.type in ("IF", "FOR"):
            kept.append(replace(word, type="WHO"))
        elif word.text.lower() != "only" or not (
            (includes and (place == 0 or follows_frame)) or place == len(words) - 1 == 1
        ):
            kept.append(word)
    return kept


def _said_by_the_age(words: Sequence[Word]) -> set[str]:
    """The words for young or old people that a stated age makes exact. "Children over 5" leaves the end open."""
    if not any(one.type in ("AGE", "AGE_CMP") or one.value in ("age", "years") for one in words):
        return set()
    signs = {str(one.value)[0] for one in words if one.type.endswith("CMP")}
    if signs == {"<", ">"} or any(one.type in ("BETWEEN", "TO") for one in words):
        return _YOUNG | _OLD | {"adolescent", "adolescents", "young"}
    return _YOUNG if "<" in signs else _OLD


def without_idle_words(words: Sequence[Word]) -> list[Word]:
    """Without "is", "recorded" and the like, which the grammar expects only around a subject."""
    kept: list[Word] = []
    for earlier, word in zip((None, *words), words, strict=False):
        follows_idle = earlier is not None and earlier.value == "plain"
        if not (
            word.value == "plain"
            or word.type == "MUST"
            or (follows_idle and word.type == "OF" and earlier and earlier.text.lower() in _IDLE_NOUNS)
        ):
            kept.append(word)
    return kept


def missing_policy(words: Sequence[Word], criterion: Sequence[Word]) -> Verdict | None:
    """What a sentence such as "Patients without a value are excluded" says, if it is one about this criterion."""
    types = {word.type for word in words}
    marks = {word.value for word in words if word.type == "MARK"}
    others = {word.text.lower() for word in words if word.type not in _POLICY_TYPES | {"MARK"}}
    if (
        others - _POLICY_WORDS
        or marks - {"result", "plain", "any", "still"}
        or not types & {"WITHOUT", "NOT", "MISSING"}
    ):
        return None
    if not ("result" in marks or types & {"TERM", "MISSING", "AGE", "SEX_WORD"}):
        return None

    def said(kind: str, among: Sequence[Word]) -> set[object]:
        return {word.value for word in among if word.type == kind}

    if said("TERM", words) not in (set(), said("TERM", criterion)) or said("NUMBER", words) - {1} - said(
        "NUMBER", criterion
    ):
        return None
    if sum(word.type in ("WITHOUT", "NOT", "MISSING") for word in words) > 1 or (
        types & {"AGE", "SEX_WORD"} and said("TERM", criterion)
    ):
        return None
    verdicts: set[Verdict] = {
        "fail" if word.type == "FAILED" or word.value == "exclusion" else "pass"
        for word in words
        if word.type in ("FRAME", "KEPT", "FAILED")
    }
    return verdicts.pop() if len(verdicts) == 1 else None


def split_policy(words: Sequence[Word]) -> tuple[list[Word], Verdict | None]:
    """A sentence without the missing-value policy at its end."""
    for place, word in enumerate(words):
        if word.type in ("SEMICOLON", "LPAR", "COMMA", "COLON") and (
            verdict := missing_policy(words[place + 1 :], words[:place])
        ):
            return list(words[:place]), verdict
    return list(words), None


def is_label(label: Sequence[Word], rest: Sequence[Word]) -> bool:
    """Whether the words only name what the rest defines, as "Renal function" does."""
    types, later = {word.type for word in label}, {word.type for word in rest}
    if not 0 < len(label) <= 7 or any(w.type not in _LABEL_TYPES and w.text.lower() not in _LABEL_WORDS for w in label):
        return False
    if any(GROUPS.search(word.text) or word.text.lower() == "non" for word in label) and not any(
        word.type == "CODES" for word in rest
    ):
        return False
    if not can_be_a_label(" ".join(word.text for word in label if word.type != "COMMA")) and not (
        types <= {"AGE", "AND", "SEX_WORD"}
    ):
        return False
    if ("NOT" in types and not later & {"NOT", "WITHOUT"}) or (
        "ADULT" in types and not later & {"AGE", "ADULT", "UNIT"}
    ):
        return False
    if types & {"IN", "AT"} and "PLACE" in types and "PLACE" not in later:
        return False
    exact = {"given", "ordered", "lowest", "highest", "mean", "most_recent", "all"}
    marks = {word.value for word in rest if word.type == "MARK"}
    terms = {word.value for word in rest if word.type == "TERM"}
    return all(
        word.value in marks
        if word.type == "MARK" and word.value in exact
        else word.type != "TERM" or word.value in terms
        for word in label
    )
