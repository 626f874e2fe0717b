"""Drops the words of a criterion that can only comment on it or lead to the next. Any other word keeps them all."""

import re

from vtharness.contracts.protocol import Design
from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import words_of
from vtharness.reasoners.builtin.shorthand import anchor_of

_BRACKET = Regex(r" ?\(([^()]*)\)")
_LEADS_ON = Regex(r"(?i),? (?:who|that|meeting|who meet)(?: (?:all of )?the following(?: criteria)?)?: *$")
_OF_THRESHOLDS = frozenset("pre specified prespecified predefined defined fixed a priori threshold thresholds".split())
_OF_ONE_STAY = frozenset("the index first only one a icu stay admission per for each patient person".split())
_OF_THE_DESIGN = "the a an of to be is are as so exposure therapy treatment strategy arm group target trial study"
_OF_NO_ARM = {
    "both": frozenset(f"{_OF_THE_DESIGN} dual double combination ambiguous unclear cannot assigned assignment".split()),
    "neither": frozenset(f"{_OF_THE_DESIGN} not no non unexposed untreated initiators users outside scope".split()),
}
# "Meet Sepsis-3 criteria within 24 hours:", where the sub-items are those criteria.
_NAMED_CRITERIA = Regex(
    r"(?i)^(?:who |must )?(?:meet(?:s|ing)?|met|fulfil+(?:s|ing|ed)?|satisf(?:y|ies|ying|ied)) (?P<name>[^,;:]{1,60}?) "
    r"(?:criteria|definition)\b(?! (?:for|of)\b)"
)
_IS_LOGIC = Regex(
    r"(?i)\b(?:no|not|none|neither|any|all|both|either|each|one|two|three|four|least|most|following|these|and|or"
    r"|exclusion|inclusion|eligibility|except|unless|without)\b|(?<![\w-])\d"
)


def without_asides(text: str, design: Design | None, has_items: bool) -> str:
    if has_items:
        named = _NAMED_CRITERIA.match(text)
        if named and not _IS_LOGIC.search(named["name"]):
            text = "the following" + text[named.end() :]
    else:
        text = _LEADS_ON.sub("", text)
    bare = _BRACKET.sub("", text)
    idle = [_OF_THRESHOLDS] * bool(re.search("[<>≤≥]", text))
    if any(one.domain == "encounter" for one in anchor_of(design)) and re.search(r"(?i)\bfirst\b", bare):
        idle.append(_OF_ONE_STAY)
    if anchor_of(design) and (found := re.match(r"(?i)(?:[a-z]+ ){1,3}(both|neither)\b", bare)):
        idle.append(_OF_NO_ARM[found[1].lower()])

    def kept(bracket: re.Match[str]) -> str:
        said = {*words_of(bracket[1])}
        is_idle = len(bracket[1]) > 2 and any(said <= words for words in idle) and not re.search("[<>≤≥=]", bracket[1])
        return "" if is_idle else bracket[0]

    return _BRACKET.sub(kept, text)
