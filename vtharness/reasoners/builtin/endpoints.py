"""Reads outcomes, follow-up and the analysis."""

import re
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.endpoints import Analysis, Covariate, OutcomeReading
from vtharness.contracts.time import Duration
from vtharness.reasoners.builtin.amounts import whole
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import Clause, Mark, Misfit, Things, only
from vtharness.reasoners.builtin.events import events_of
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.parser import Parts, values, word
from vtharness.reasoners.builtin.rules import rule_of
from vtharness.reasoners.builtin.times import Point

_METHODS: list[tuple[str, str, str]] = [
    ("adjustment", "none", r"unadjusted|crude|no (?:covariate )?adjustment|without adjustment"),
    ("adjustment", "overlap", r"overlap weight(?:s|ing|ed)"),
    ("adjustment", "weighting", r"inverse probability (?:of treatment )?weight(?:s|ing|ed)|iptw|ipw|weight(?:ing|ed)"),
    ("adjustment", "matching", r"match(?:ing|ed)"),
    ("adjustment", "strata", r"stratification|stratified|strata"),
    ("model", "cox", r"cox(?: proportional hazards?)?|hazard ratios?"),
    ("model", "kaplan_meier", r"kaplan meier"),
    ("model", "logistic", r"logistic"),
    ("ties", "breslow", r"breslow(?:'s)?"),
    ("ties", "efron", r"efron(?:'s)?"),
    ("contrast", "intention_to_treat", r"intent(?:ion)? to treat|itt"),
    ("contrast", "per_protocol", r"per protocol"),
]
_METHOD_WORDS = frozenset(
    """a an the of with by for using use uses used and we will is are be fit fitted estimate estimated estimates
    report reported from model models regression ties tied method handling times event propensity score scores
    ps on in analysis effect curves estimator observational analogue analog primary compared compare arms""".split()
)
_IDLE_IN_OUTCOMES = frozenset(
    "we our will primary secondary main count report study capped over ending limited measure new hazard ratio".split()
)
_ADJUSTED_FOR = re.compile(
    r"\b(?:adjust(?:ed|ing|ment)?(?: is made)? for|covariates(?: are|:))\s*(?P<list>.+)", re.IGNORECASE
)


def _horizon(parts: Parts) -> Duration:
    if days := only(parts, Point):
        assert days[0].offset
        return days[0].offset
    if set(values(parts, "CMP")) - {"<="}:
        raise Misfit
    return Duration(amount=whole(values(parts, "NUMBER")[0]), unit=values(parts, "TIME_UNIT")[0])


def read_outcome(text: str, language: Language, context: Context) -> OutcomeReading:
    """With no events, the sentence only says how long follow-up lasts."""
    words = [one for one in language.words(text) if one.text.lower() not in _IDLE_IN_OUTCOMES]
    words = [
        one
        for one, later in zip(words, [*words[1:], None], strict=True)
        if not (one.type == "WITH" and later and later.type == "FOLLOW_UP")
    ]

    def finish(parts: Any) -> OutcomeReading:
        parts = parts if isinstance(parts, tuple) else (parts,)
        horizons, marks = set(only(parts, Duration)), set(values(parts, "MARK"))
        if len(horizons) > 1 or marks - {"plain", "any", "diagnosis", "procedure", "new"}:
            raise Misfit
        if any(horizon.amount <= 0 for horizon in horizons):
            raise Misfit
        events = None
        for subjects in only(parts, Things):
            if subjects.family not in ("death", "coded", "encounter") or subjects.needed != 1:
                raise Misfit
            events = events_of(context, Clause(subjects, tuple(map(Mark, sorted(marks)))), subjects.things, None)
        return OutcomeReading(
            rule=rules.Exists(events=events) if events else None, horizon=horizons.pop() if horizons else None
        )

    ends_at_death = re.search(r"(?i)(?:until|censored at|earliest of|ends at|ends with)\b.*\bdeath", text)
    has_subject = word(tuple(words), "CODES", "WORD", "ENCOUNTER") or (
        word(tuple(words), "DEATH") and not ends_at_death
    )
    return language.meanings(words, "outcome" if has_subject else "follow_up", {"horizon": _horizon}).the_one(finish)


def read_analysis(text: str, language: Language, context: Context) -> Analysis:
    listed = _ADJUSTED_FOR.search(text)
    rest = (text[: listed.start()] if listed else text).lower().replace("’", "'").replace("-", " ").replace("–", " ")
    fields: dict[str, Any] = {}
    for field, value, pattern in _METHODS:
        rest, count = re.subn(rf"\b(?:{pattern})\b", " ", rest)
        if count and fields.setdefault(field, value) != value:
            raise Unread(f"It names two choices of {field}. Keep the primary one.")
    if unknown := [one for one in re.findall(r"[^\W_]+", rest) if one not in _METHOD_WORDS]:
        raise Unread(
            f"Not understood: {', '.join(f'{chr(34)}{one}{chr(34)}' for one in unknown[:6])}. Name the method plainly."
        )
    if listed:
        parts = re.split(r"(?:,? and |[,;] )(?![^()]*\))", listed["list"].rstrip(". "))
        fields["covariates"] = tuple(_covariate(part, language, context) for part in parts)
    contrast = fields.pop("contrast", None)
    return Analysis(**fields, contrasts=(contrast,) if contrast else ())


def _covariate(text: str, language: Language, context: Context) -> Covariate:
    name = text.strip().lower()
    if name in ("age", "sex", "gender"):
        return Covariate(name=name, rule=rules.Age() if name == "age" else rules.Sex(sex="female"))

    def finish(clause: Clause) -> Covariate:
        if clause.subjects.family not in ("drug", "lab", "coded", "encounter") or clause.subjects.needed != 1:
            raise Misfit
        rule = rule_of(context, clause)
        if rule.kind != "exists":
            raise Misfit
        return Covariate(name=text.strip(), rule=rule)

    return language.meanings(language.words(text), "clause").the_one(finish)
