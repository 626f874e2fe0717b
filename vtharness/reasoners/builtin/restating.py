"""Makes passages of the cohorts that a protocol gives in ATLAS's words, or asks which to use if it has its own too."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vtharness.contracts.outline import DEFINED_TWICE, NOTE
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text
from vtharness.reasoners.builtin import arms
from vtharness.reasoners.builtin.endpoints.outcomes import LABEL
from vtharness.reasoners.builtin.found import Found
from vtharness.reasoners.builtin.glossary import mentions
from vtharness.reasoners.builtin.printed import Printed
from vtharness.reasoners.builtin.routing import Route
from vtharness.reasoners.builtin.titles import label_of, unnumbered

_DRUG = Regex(r"(?i)drug (?:exposure|era)s? of '?(.+?)(?:'|,| for the first| where| with | starting|$)")
_ON_TREATMENT = Regex(r"(?i)\bon.treatment|as.treated|cohort end|end of (?:the )?(?:\w+ )?(?:exposure|treatment)")
_GAP = Regex(r"(?i)allowing \d+ days between exposures|adding \d+ days after exposure ends?")
_ANY, _OTHER = "any study drug", "the other study drug"
_SIDES = ("inclusion", "exclusion", "criterion")
_BESIDE = "The cohort is read from its full definition. If this says more, it is not among the criteria."
_AT_LENGTH = "This defines an outcome at length, which the protocol names elsewhere, and is not read."


def with_printed_cohorts(found: list[Found]) -> list[Found]:
    found = _with_printed_outcomes(found)
    cohorts = [(one, one.printed) for one in found if one.printed]
    if not cohorts:
        return found
    at = found.index(first := cohorts[0][0])
    printed = [cohort for _, cohort in cohorts]
    drugs = [drug or _named_by(one) for (one, _), drug in zip(cohorts, _drugs(printed), strict=True)]
    passages = [*_arms(cohorts, drugs), *_design(printed, drugs)]
    rest = _with_gaps([one for one in found if not one.printed], printed, first)
    first = replace(first, printed=None, spot=replace(first.spot, is_in_an_arm=False))
    if any(one.route in _SIDES and one.is_item and not one.spot.is_in_synopsis for one in rest):
        text = "\n".join(f"{route.replace('_', ' ')}: {text}" for route, text in passages)
        own = [text for _, text in passages if text.startswith("In the ")]
        doubt = DEFINED_TWICE + " Compare details such as whether day 0 counts in each window."
        doubt += "".join(f' One arm alone has "{one.partition(": ")[2]}".' for one in own)
        return [*rest[:at], replace(first, route="stray", text=text, doubt=doubt), *rest[at:]]
    made = [replace(first, route=route, text=text, is_item=True) for route, text in passages]
    yielding = ("arm", "summary") if all(drugs) else ()
    made = [one for one in made if yielding or one.route != "arm"]
    rest = [replace(one, route="background") if one.route in yielding else one for one in rest]
    rest = [replace(one, route="stray", doubt=_BESIDE) if one.route in (*_SIDES, "time_zero") else one for one in rest]
    return [*rest[:at], *made, *rest[at:]]


def _with_printed_outcomes(found: list[Found]) -> list[Found]:
    """An appendix may define an outcome that the body only names."""
    settled = [replace(one) for one in found]
    for one in settled:
        if not one.printed or one.section.topic != "outcome":
            continue
        name = unnumbered(one.spot.heading)
        rules = [Text(text) for text in (*one.printed.rules, *one.printed.limits)]
        one.text, one.printed = Text(f"{name}: {one.printed.entry}", children=rules).whole(), None
        one.text = re.sub(r"(?<= of )'([^']+)'", r"\1", one.text)
        naming = [each for each in settled if each.route == "outcome" and mentions(each.text, name)]
        label = LABEL.match(naming[0].text) if naming else None
        if not naming:
            one.route, one.is_whole = "outcome", True
        elif naming[0].text[label.end() if label else 0 :].strip(" .").casefold() == name.casefold():
            rank = label_of(label[0], "outcome") if label else ""
            naming[0].text, naming[0].is_whole, one.route = f"{rank}: " * bool(rank) + one.text, True, "background"
        else:
            one.doubt = _AT_LENGTH
    return settled


def _named_by(one: Found) -> str:
    """The drug of a cohort whose heading is only its name."""
    name = unnumbered(one.spot.heading)
    return name.lower() if one.printed and mentions(one.printed.entry, name) else ""


def _drugs(cohorts: Sequence[Printed]) -> list[str]:
    """Each cohort's own: the first that it requires and no other does. Empty where there is none."""
    required = [
        [
            name
            for text in (*one.events, *(rule for rule in one.rules if re.match(r"(?i)at least", rule)))
            for name in _DRUG.findall(text)
        ]
        for one in cohorts
    ]
    return [
        next((name for name in own if not any(name in other for other in required if other is not own)), "")
        for own in required
    ]


def _arms(cohorts: Sequence[tuple[Found, Printed]], drugs: Sequence[str]) -> list[tuple[Route, str]]:
    roles = [unnumbered(one.spot.heading).partition(":")[0] for one, _ in cohorts]
    roles = [role if arms.ROLE.fullmatch(role) and roles.count(role) == 1 else "" for role in roles]
    return [
        ("arm", f"{role or drug[0].upper() + drug[1:]}: {drug}")
        for role, drug in zip(roles, drugs, strict=True)
        if drug
    ]


def _design(cohorts: Sequence[Printed], drugs: Sequence[str]) -> list[tuple[Route, str]]:
    """What the cohorts say alike, once their drugs are named by role, is said once."""
    zero: list[str] = []
    by_arm: list[dict[str, str]] = []
    for cohort, drug in zip(cohorts, drugs, strict=True):
        others = [one for one in drugs if one != drug] if len(drugs) == 2 else []
        rules = {_by_role(rule, drug, others).casefold(): rule for rule in cohort.rules}
        entry = _by_role(cohort.entry, drug, [])
        assigning = [key for key in rules if key.startswith("at least 1 ") and _ANY in key and _ANY not in entry]
        # The plainest one assigns the arm, and any other is that arm's own condition.
        lines = [_by_role(rules.pop(min(assigning, key=len)), drug, [])] if assigning else []
        zero += [entry, *lines, *(NOTE + one for one in cohort.limits)]
        by_arm.append(rules)
    passages: list[tuple[Route, str]] = [("time_zero", line) for line in dict.fromkeys(zero)]
    for place, (rules, drug) in enumerate(zip(by_arm, drugs, strict=True)):
        for key, rule in rules.items():
            if not all(key in other for other in by_arm):
                passages.append(("inclusion", f"In the {drug or 'unnamed'} arm: {rule}"))
            elif not place:
                passages.append(("inclusion", _by_role(rule, drug, drugs[1:] if len(drugs) == 2 else [])))
    return passages


def _by_role(text: str, own: str, others: Sequence[str]) -> str:
    def named(found: re.Match[str]) -> str:
        roles = {name.casefold(): _OTHER for name in others} | {own.casefold(): _ANY}
        role = roles.get(found[1].casefold())
        return re.sub(f"'?{re.escape(found[1])}'?", role, found[0], count=1) if role else found[0]

    if _DRUG.search(text):
        return _DRUG.sub(named, text)
    for name, role in ((own, _ANY), *((name, _OTHER) for name in others)):
        text = re.sub(rf"(?i)\b{re.escape(name)}\b", role, text) if name else text
    return text


def _with_gaps(found: list[Found], cohorts: Sequence[Printed], first: Found) -> list[Found]:
    """A cohort's exit matters only to follow-up that ends with treatment."""
    said = list(dict.fromkeys(text for one in cohorts for text in one.exit))
    gaps = list(dict.fromkeys(gap for text in said for gap in _GAP.findall(text)))
    era = ", ".join(("Treatment ends with the drug era", *gaps))
    for one in found:
        if gaps and one.route == "variant" and _ON_TREATMENT.search(one.text):
            one.text += f"\n  - {era}"
    if said and any(one.route in ("follow_up", "analysis") and _ON_TREATMENT.search(one.text) for one in found):
        text = era if gaps else " ".join(said)
        return [*found, replace(first, printed=None, route="follow_up", text=text)]
    return found
