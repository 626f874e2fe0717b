"""Words about the analysis that cannot be followed as written, and the nearest that can be offered for them."""

import re

from vtharness.contracts.regex import Regex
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
_EXTRAS = Regex(rf"(?i)(?:,? (?:(?:and|with|using|by|the|an?) )+|\b)(?P<name>{_EXTRA})\b")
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
OF_THE_REPORT = "It is about reporting, software or the study's size, and is not followed to the letter."
_DESCRIBES = Regex(
    r"\b(?:STROBE|RECORD|CONSORT|TARGET|IQR)\b|(?i:\b(?:flow ?(?:chart|diagram)|sample size|power (?:calculation"
    r"|analysis)"
    r"|(?:summari[sz]ed|described|presented|reported) (?:as|with|using) (?:means?|medians?|counts|frequenc|numbers)"
    r"|statistically significant|statistical significance|two-sided|software|(?:\w+ )?packages?\b|favou?rs\b"
    r"|(?:standardi[sz]ed(?: mean)? differences?|equipoise|love plot|balance table)))"
)
_MAY_BEAR = Regex(
    r"(?i)\b(?:exclu|censor|adjust|restrict|imput|trim|truncat|match|weight|strat|missing|drop|remov|add(?:ed|ing)?\b"
    r"|only"
    r"|if\b|unless|otherwise|instead|until|model|regress|propensity|PS\b|re-?(?:fit|estimat|specif)|one-sided|sampl"
    r"(?:ed|ing)"
    r"|random|covariates? (?:are|include)|follow|outcome|\d+ ?% (?:conf|CI)|bootstrap|cluster|control|limit|select\w* "
    r"(?:a|the|\d))"
)
# A level or a share other than the usual ones, and software that stands for a method.
_UNUSUAL = Regex(r"(?i)\b(?!95|80|50)\d+(?:\.\d+)? ?%|\b0?\.0(?!5\b)\d|\bdefault|matchit")
_STRATIFIED = Regex(
    r"(?i)(?P<what>.*\b(?:analys[ie]s|(?P<model>cox|models?|regression)))(?: (?:is|are|was|were|will|be|also))*"
    r" stratified (?:by|on|according to) (?!.*(?:propensity|\bPS\b|iles?\b|match|pair|strat))(?P<factors>.+)"
)


def only_describes(text: str) -> bool:
    """Whether it is about tables, software or the study's size, with no word that could bear on an estimate."""
    return (
        bool(_DESCRIBES.search(text)) and not _MAY_BEAR.search(_DESCRIBES.sub("", text)) and not _UNUSUAL.search(text)
    )


def extras_in(text: str) -> list[str]:
    """Output that is not offered, and on which no estimate rests."""
    return [one["name"] for one in _EXTRAS.finditer(text)]


def without_extras(text: str) -> str:
    return trimmed(re.sub(r"\(\s*\)", "", _EXTRAS.sub(" ", text)))


def with_substitutes(reader: Reader, text: str) -> str:
    """Each is taken only by an answer."""
    text = re.sub(r"(?i)(?<=indicator) (?:and|with|plus) median imputation", "", text)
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
