"""Lines without list markers that are no passages of their own: bare labels, lead-ins and numbered cohorts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise, takewhile

from vtharness.contracts.outline import AMONG_CRITERIA
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text, read_item
from vtharness.reasoners.builtin.endpoints.outcomes import LABEL
from vtharness.reasoners.builtin.found import Found
from vtharness.reasoners.builtin.printed import INDEX_RULE, LATER_RULES

_RULES = ("inclusion", "exclusion", "criterion")
_CONCEPT_SET = Regex(r"(?i)concept sets?:")
_NUMBERED_COHORT = Regex(r"(?i)(?:\w+[ -]|sub)?cohort #?\d{1,2}(?::| [-–—]) ")
_COHORT_TITLE = Regex(r"(?i)(?!.*\b(?:in|of|from|the)\b)[^.:]{1,60} cohorts?:?")
_OF_ONE_OUTCOME = Regex(r"(?i)\b(?:either|any of|one of|composite|first (?:occurrence )?of)\b")
_OF_CONTROLS = Regex(r"(?i)(?:positive|negative) (?:\w+ )?controls?\b")
_SEVERAL = Regex(r"(?i)\b(?:outcomes|end ?points)\b")
_COHORTS = (
    f"{AMONG_CRITERIA} It defines several cohorts, and a study has one. Give the criteria of the one to run, or set "
    "this aside."
)


def gathered(found: Sequence[Found]) -> list[Found]:
    kept = [one for one in found if not _is_a_bare_label(one)]
    sections = groupby(kept, lambda one: (one.spot.region, one.section))
    return [one for _, section in sections for one in _with_lead_ins_joined(_with_cohorts_joined(list(section)))]


def _is_a_bare_label(one: Found) -> bool:
    is_label = any(label.fullmatch(one.text) for label in (INDEX_RULE, LATER_RULES, _CONCEPT_SET))
    return is_label and one.route in (*_RULES, "outcome", "stray")


def _with_cohorts_joined(section: list[Found]) -> list[Found]:
    """As criteria, each cohort's rules would be required of everyone."""
    titles = [at for at, one in enumerate(section) if one.route in _RULES and _NUMBERED_COHORT.match(one.text)]
    if len(titles) < 2:
        return section
    start = titles[0]
    while start and any((_COHORT_TITLE.fullmatch(above := section[start - 1].text), _CONCEPT_SET.match(above))):
        start -= 1
    # The last cohort is taken to be no longer than the others.
    end = titles[-1] + min(after - before for before, after in pairwise(titles))
    members = [one for one in section[start:end] if one.route in (*_RULES, "stray")]
    others = [one for one in section[start:end] if one not in members]
    whole = Text("Cohorts:", children=[read_item(one.text) for one in members]).whole()
    return [*section[:start], replace(members[0], route="stray", text=whole, doubt=_COHORTS), *others, *section[end:]]


def _with_lead_ins_joined(section: list[Found]) -> list[Found]:
    """Dropping "The outcome is either:" would make two outcomes of one, so it takes the lines after it."""
    joined: list[Found] = []
    at = 0
    while at < len(section):
        head = section[at]
        parts = _parts_of(head, section[at + 1 :]) if _leads_in(head) else []
        if parts:
            head = replace(head, text=Text(head.text, children=_nested(parts)).whole(), is_whole=True)
        joined.append(head)
        at += 1 + len(parts)
    return joined


def _leads_in(one: Found) -> bool:
    is_open = one.route == "outcome" and one.text.endswith(":") and "\n" not in one.text
    return is_open and not one.label.startswith("Negative") and not _SEVERAL.search(one.text)


def _parts_of(head: Found, after: Sequence[Found]) -> list[Found]:
    def is_a_part(one: Found) -> bool:
        opens_another = LABEL.match(one.text) or _OF_CONTROLS.match(one.text)
        is_a_sibling = one.text.endswith(":") and not _OF_ONE_OUTCOME.search(head.text)
        return one.route in ("outcome", "stray") and not (one.doubt or one.printed or opens_another or is_a_sibling)

    return list(takewhile(is_a_part, after))


def _nested(parts: Sequence[Found]) -> list[Text]:
    items: list[Text] = []
    for one in parts:
        is_under = items and items[-1].text.endswith(":") and not one.text.endswith(":")
        (items[-1].children if is_under else items).append(read_item(one.text))
    return items
