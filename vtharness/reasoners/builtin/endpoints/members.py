"""Walks a list of covariates down to its members, each with what its headings and neighbours say of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from vtharness.contracts.regex import Regex
from vtharness.contracts.time import BEFORE, Window
from vtharness.documents.blocks import Text
from vtharness.reasoners.builtin.endpoints.pieces import Reader, bracketed, trimmed
from vtharness.reasoners.builtin.endpoints.traits import AT_BASELINE

_GROUP = (
    r"(?:(?:the|following|other|all|baseline|prior|previous|concomitant|concurrent|clinical|key|patient|and) )*"
    r"(?:(?:socio-?)?demographics?|co-?morbid(?:ity|ities)|conditions|diagnoses|medical history|(?:co-?)?medications?"
    r"|meds"
    r"|drugs|treatments|therapies|(?:organ|life) support|(?:ICU )?interventions|severity of illness|labs?|laboratory"
    r"|vitals|vital signs|measurements|procedures|(?:illness |disease )?severity"
    r"|(?:health ?care )?(?:utili[sz]ation|use)|covariates|confounders)"
    r"(?: (?:characteristics|variables|factors|values|results|tests|use|scores|parameters|data))?"
)
_CATEGORY = Regex(rf"(?i){_GROUP}(?: and {_GROUP})?(?=$|[ ,(:])")
_MEASURED = Regex(
    r"(?i)^[ ,(]*(?:(?:all|each|both|are|is|were|will be|measured|assessed|recorded|ascertained|defined) )*"
    r"(?:(?:baseline|assessment|look-?back|covariate) )*(?P<label>(?:window|period):? )?"
)
_STATISTIC = (
    r"(?:first|worst|last|latest|most recent|lowest|highest|mean)(?: (?:available|recorded))?(?: (?:value|result)s?)?"
)
_WHICH_VALUE = Regex(rf"(?i)(?:(?:using|taking) )?(?:the )?({_STATISTIC}(?: or (?:the )?{_STATISTIC})*)(?: (.+))?")
_SAME_AS = {"last": "most recent", "latest": "most recent"}
# It says how the authors will go about it, and nothing that could change what is counted.
_REMARK = Regex(
    r"(?i)(?:(?:prefer(?:red|ably)?|fixed|standard|validated|published|pre-?specified|usual|derived|ICD-(?:derived"
    r"|based)"
    r"|extraction)[ ;,]+)+(?:rule|method|definition|algorithm|ind(?:ex|ice)|score)s?"
)


@dataclass(frozen=True)
class Shared:
    """What holds for every member of a list that does not say otherwise."""

    window: Window | None = None
    statistics: tuple[str, ...] = ()
    """Which value of a measurement. Several are a choice that the protocol leaves open."""
    is_history: bool = False

    def under(self, heading: str, window: Window | None) -> "Shared":
        """A baseline of some hours is when comorbidities are assessed, and not when they must be diagnosed."""
        start = self.window and self.window.start
        is_brief = start and (start.anchor != "time_zero" or (start.offset and start.offset.is_elapsed))
        if is_brief and not window and re.search(r"(?i)co-?morbid|history", heading):
            return replace(self, window=BEFORE, is_history=True)
        return self.within(window)

    def within(self, window: Window | None) -> "Shared":
        """To be "before time zero" does not widen a heading's window."""
        return self if not window or (window == BEFORE and self.window) else replace(self, window=window)


# Members that stand side by side.
Run = list[tuple[Text, Shared]]


def window_in(reader: Reader, text: str) -> Window | None:
    """Of "all measured in the year before time zero" and "baseline window: 0-24h"."""
    opening = _MEASURED.match(text)
    assert opening
    text = trimmed(text[opening.end() :])
    text = text.removesuffix(")") if text.count(")") > text.count("(") else text
    if text and opening["label"]:
        return reader.window(f"within {text}") or reader.window(f"in {text}") or reader.window(text)
    return reader.window(text) if text else None


def is_category(text: str) -> bool:
    found = _CATEGORY.match(text)
    return bool(found and re.match(r" ?[:(]", text[found.end() :]))


def _heading(reader: Reader, text: str) -> tuple[bool, Window | None]:
    """Whether it only names a kind of covariate, and the window that it gives them."""
    category = _CATEGORY.match(text)
    rest = AT_BASELINE.sub("", " " + text[category.end() if category else 0 :].strip()).strip(" :")
    window = window_in(reader, rest)
    return not rest or bool(window), window


def runs_of(reader: Reader, item: Text, shared: Shared) -> Iterator[Run]:
    """`item.text` is a list, or with sub-items their heading."""
    text = trimmed(item.text)
    if item.children:
        text, inner = _before_brackets(reader, text, shared)
        is_heading, own = _heading(reader, text)
        if not is_heading:
            yield [(item, shared)]
        for child in item.children if is_heading else ():
            yield from runs_of(reader, child, inner.under(text, own))
        return
    groups = reader.split(text, "SEMICOLON")
    if len(groups) > 1 and any(map(is_category, groups)):
        yield from (one for group in groups for one in runs_of(reader, Text(group), shared))
        return
    label, rest = reader.partition(text, "COLON")
    label, inner = _before_brackets(reader, label, shared)
    if rest and (heading := _heading(reader, label))[0]:
        yield from runs_of(reader, Text(rest), inner.under(label, heading[1]))
        return
    commas = (one for one in reader.outermost(text) if one.type == "COMMA")
    if last := next((one for one in commas if _said_of_all(reader, text[one.end :], shared)), None):
        if len(reader.listed(text[: last.start])) > 1:
            text, shared = text[: last.start], _said_of_all(reader, text[last.end :], shared) or shared
    yield _side_by_side(reader, text, shared)


def _side_by_side(reader: Reader, text: str, shared: Shared) -> Run:
    names = reader.listed(text)
    # "(worst value)" after the last is said of all, unless another says which of its own.
    is_of_all = not any(re.search(rf"(?i)\b{_STATISTIC}\b", one) for one in names[:-1])
    if names and is_of_all and re.search(r"(?i)\b(?:values|results|each|all)\b| or ", bracketed(names[-1])[1]):
        names[-1], shared = _before_brackets(reader, names[-1], shared)
    run: Run = []
    for name in names:
        label, inside = bracketed(name)
        bare, own = _before_brackets(reader, name, shared)
        if bare == name and inside and (heading := _heading(reader, label))[0]:
            inside = re.sub(r"(?i)^(?:including|namely|i\.e\.),? ", "", inside)
            run += [one for inner in runs_of(reader, Text(inside), shared.under(label, heading[1])) for one in inner]
        else:
            run.append((Text(bare), own))
    return run


def _said_of_all(reader: Reader, text: str, shared: Shared) -> Shared | None:
    """Of a window, or of "the worst value in the first 24 hours"."""
    said = _WHICH_VALUE.fullmatch(re.sub(r"(?i)^(?:all|each) ", "", trimmed(text)))
    window = window_in(reader, said[2] or "" if said else text)
    if not said or (said[2] and not window):
        return shared.within(window) if window else None
    named = re.findall(r"first|worst|last|latest|most recent|lowest|highest|mean", said[1].lower())
    return replace(shared.within(window), statistics=tuple(_SAME_AS.get(one, one) for one in named))


def _before_brackets(reader: Reader, text: str, shared: Shared) -> tuple[str, Shared]:
    """Without closing brackets that only say which value, or make a remark."""
    label, inside = bracketed(text)
    said = [one for one in map(trimmed, inside.split(";")) if not _REMARK.fullmatch(one)]
    if not inside or len(said) > 1:
        return text, shared
    own = _said_of_all(reader, said[0], shared) if said and _WHICH_VALUE.match(said[0]) else None
    return (label, own or shared) if own or not said else (text, shared)
