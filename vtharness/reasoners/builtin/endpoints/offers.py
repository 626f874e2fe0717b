"""Words about the analysis that cannot be followed as written, and the nearest that can be offered for them."""

import re

from vtharness.reasoners.builtin.endpoints.pieces import Reader, trimmed

_EXTRA = (
    r"(?:(?:scaled|stratified|weighted|crude|formal|two-sided) )*(?:schoenfeld(?: residuals?| tests?)?"
    r"|log[- ]?rank(?: tests?)?|proportional(?:ity of)?[- ]hazards? assumption"
    r"|log[- ](?:minus[- ])?log (?:plots|curves)"
    r"|(?:(?:wald|likelihood[- ]ratio) )?(?:tests? (?:for|of) (?:interaction|heterogeneity)|interaction tests?)"
    r"|p(?:[- ]values?)? for interaction|(?:chi[- ]squared?|fisher(?:'s)?(?: exact)?|wilcoxon(?: rank[- ]sum)?|\bt)"
    r"[- ]tests?|(?:incidence|event) rates?(?! (?:ratio|differ))|per [\d,]+ (?:person|patient)[- ]\w+"
    r"|numbers? needed to (?:treat|harm)|median (?:follow-up|survival)(?: times?)?)"
)
_EXTRAS = re.compile(rf"(?i)(?:,? (?:(?:and|with|using|by|the|an?) )+|\b)(?P<name>{_EXTRA})\b")
_SUBSTITUTES = (
    (
        r"(?:model[- ]based|conventional|naive|classical|non-?robust) (?:standard errors?|variances?)",
        "robust standard errors",
        "Model-based standard errors are not offered. Intervals use robust ones.",
    ),
    (
        r"(?:(?:were|are|is|was|will be) )?(?:imputed|replaced|filled(?: in)?) (?:with|by|using) (?:the |their )?"
        r"(?:median|mean)(?: value)?(?: (?:or|and) (?:the )?mode)?(?!.*indicator)"
        r"|(?:single )?(?:median|mean) imputation(?!.*indicator)",
        "the median with a missing indicator",
        "Imputation alone is not offered. A missing value takes the median or the usual value, with an indicator.",
    ),
)
_STRATIFIED = re.compile(
    r"(?i)(?P<what>.*\b(?:analys[ie]s|(?P<model>cox|models?|regression)))(?: (?:is|are|was|were|will|be|also))*"
    r" stratified (?:by|on|according to) (?!.*(?:propensity|\bPS\b|iles?\b|match|pair|strat))(?P<factors>.+)"
)


def extras_in(text: str) -> list[str]:
    """Output that is not offered, and on which no estimate rests."""
    return [one["name"] for one in _EXTRAS.finditer(text)]


def without_extras(text: str) -> str:
    return trimmed(re.sub(r"\(\s*\)", "", _EXTRAS.sub(" ", text)))


def with_substitutes(reader: Reader, text: str) -> str:
    """Each is taken only by an answer."""
    for pattern, substitute, why in _SUBSTITUTES:
        if re.search(rf"(?i)\b(?:{pattern})", text):
            reader.chosen(substitute, why, f"use {substitute}")
            text = re.sub(rf"(?i)\b(?:{pattern})", substitute.removeprefix("the median with a "), text)
    return text


def as_subgroups(reader: Reader, text: str) -> list[str]:
    """The sentences that stand for "the analysis is stratified by sex", or none."""
    if not (found := _STRATIFIED.fullmatch(text)):
        return []
    option = f"subgroups by {found['factors']}"
    why = "Not supported: a Cox model stratified by a covariate. An estimate within each subgroup can be given."
    if not found["model"]:
        why = f"It could mean subgroups, or one model with strata. {why}"
    reader.chosen("stratified", why, option, default=None if found["model"] else option)
    return [found["what"], option]
