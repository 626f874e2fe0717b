"""What a heading, label or table cell says its section is about."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

from vtharness.contracts.regex import Regex

Topic = Literal[
    "arms",
    "time_zero",
    "design",
    "eligibility",
    "inclusion",
    "exclusion",
    "unsided",
    "outcome",
    "follow_up",
    "analysis",
    "definitions",
    "background",
    "reporting",
    "sealed",
    "other",
]

# `unsided` criteria stand under a subheading that could mean either side.
CRITERIA: tuple[Topic, ...] = ("eligibility", "inclusion", "exclusion", "unsided")
DESIGN: tuple[Topic, ...] = ("arms", "time_zero", "design")
ENDPOINTS: tuple[Topic, ...] = ("outcome", "follow_up", "analysis")
# Under these labels a list is one passage. Under the closed ones nothing belongs to another part, whatever it says.
LISTS = ("Covariates", "Subgroups", "Censoring")
CLOSED = ("Subgroups", "Negative control outcome")

_COVARIATES = (
    r"(?:(?:baseline|potential|measured|candidate|pre-?specified|other|propensity.score(?: model)?) )*"
    r"(?:covariates?|covariables|confound(?:ers|ing (?:factors|variables))"
    r"|(?:adjustment|matching) (?:variables|factors|set)"
    r"|variables (?:for|to|in the) (?:adjust|propensity)\w*)|baseline (?:characteristics|variables)"
)
_SUBGROUPS = r"(?:(?:pre-?specified|planned) )?(?:sub-?groups?(?: analys[ie]s)?|effect modifi\w+|stratified analyses)"
_INTERACTIONS = r"\binteraction (?:terms?|analys[ie]s)\b"
_LABELS: list[tuple[Topic, str, str]] = [
    ("analysis", "Subgroups", f"{_SUBGROUPS}|{_INTERACTIONS}"),
    ("analysis", "Covariates", _COVARIATES),
    ("analysis", "Causal contrast", r"causal contrasts?|estimand\b"),
    ("follow_up", "Censoring", r"^censoring"),
    ("outcome", "Negative control outcome", r"negative.control|falsification"),
    ("outcome", "Primary outcome", r"^(?!.*secondary).*\b(?:primary|main)\b"),
    ("outcome", "Secondary outcome", r"^(?!.*(?:primary|main)).*\bsecondary\b"),
    ("outcome", "Safety outcome", r"\bsafety\b"),
    ("outcome", "Exploratory outcome", r"\b(?:exploratory|tertiary)\b"),
    ("outcome", "Other outcome", r"^(?:the )?(?:other|additional)\b"),
]

_REPORTING = (
    r"^(?:(?:study|balance|model|cohort) )?(?:outputs?|diagnostics)\b|evidence evaluation|quality (?:control|assurance)"
    r"|^analyses to perform|sample size|study (?:size|power)|^power\b|\bpooling|meta-analys|evidence synthesis"
    r"|^software|^reporting\b(?! period)|reproducib|reporting of adverse|^milestones|responsible parties"
)
_OF_VARIANTS = Regex(
    r"\bsensitivity|robustness|(?:secondary|exploratory|supplementary|post.hoc|alternative) (?:\w+ )?"
    r"(?:analys|population|cohort|comparison)"
)

# In order of precedence. Nothing under a `sealed` heading belongs to the primary study.
# `reporting` is of what is done with the estimates, and seldom of how they are made.
_KEYWORDS: list[tuple[Topic, str]] = [
    ("analysis", rf"^(?!.*(?:sensitivity|criteri|clusion))(?:(?:{_COVARIATES})\b|{_SUBGROUPS}(?: \(.*\))?$)"),
    ("analysis", rf"^(?!.*(?:sensitivity|criteri|clusion)).*{_INTERACTIONS}"),
    ("outcome", r"^(?:negative.controls?|falsification)(?: outcomes?| end ?points?| concepts)?(?: \(.*\))?$"),
    ("analysis", r"^outcome (?:model|regression)|^(?:handling (?:of )?)?missing (?:data|values)$"),
    (
        "definitions",
        r"^(?:(?:appendix|annex|table) ?\w{0,3}\W+)?(?:(?:key|operational|variable|study|clinical|other|code) )?"
        r"(?:definitions|code ?lists?|concept sets)(?: (?:of terms|used|and (?:codes|code ?lists|abbreviations)))?$",
    ),
    ("sealed", r"\bsensitivity|sub-?group|amendment|change ?log|\breferences|bibliography|acknowledg|abbreviations"),
    ("sealed", r"(?:revision|version|document|protocol) history|(?:summary|history|log) of changes|^revisions$"),
    ("sealed", r"(?:secondary|exploratory|supplementary|post.hoc) (?:\w+ )?(?:analys|population|cohort|comparison)"),
    ("sealed", r"^robustness (?:check|analys)|^alternative (?:\w+ )?(?:analys|population|cohort)"),
    ("sealed", r"(?:negative|positive) control(?:s| outcome| exposure)|external validation"),
    ("sealed", r"(?:withdrawal|stopping|discontinuation) (?:criteria|rules)"),
    ("reporting", rf"^(?!.*(?:clusion|eligib|population|outcome|statistic)).*?(?:{_REPORTING})"),
    ("eligibility", r"inclu\w+ (?:and|&|/|or) ?exclu|in/exclusion|who is in and"),
    (
        "exclusion",
        (
            r"exclu[sd]|left out|we (?:remove|drop)|leaves? out|ineligib|who is out|disqualif|contraindicat|must not"
            r"|non-inclusion"
        ),
    ),
    (
        "exclusion",
        r"\b(?:not|cannot|never) (?:be )?(?:eligible|included|include|enter|take part|enrol|allowed|studied)",
    ),
    ("design", r"(?:study|enrol+ment|accrual|recruitment|inclusion|calendar|entry) (?:period|window|dates)|wash ?out"),
    ("design", r"assign|allocation|^enrol+ment$"),
    (
        "inclusion",
        r"inclu[sd]|who is in\b|who (?:can|may) (?:enter|take part|join)|entry (?:criteria|rules|conditions)",
    ),
    ("inclusion", r"requirements|^required\b|we keep|\bmust\b"),
    ("time_zero", r"time (?:zero|0)|\bt0\b|index|cohort entry|entry event|landmark|^baseline$|^entry$|^anchor"),
    (
        "time_zero",
        r"start of follow|follow-up (?:start|begin)|time origin|study entry|entry date|definition of baseline",
    ),
    ("eligibility", r"eligib|population|participants|^patients$|^subjects$|selection|^criteria$|who qualifies"),
    ("outcome", r"outcome|end ?point"),
    ("follow_up", r"follow[- ]?up|time[- ]at[- ]risk|risk windows?|censoring"),
    ("analysis", r"analy[st]|statistic|causal contrast|estimand|covariate|confound|estimation|^adjustment|^propensity"),
    ("background", r"background|rationale|introduction|objective|\baims?\b|purpose|question|hypothes|summary|^why"),
    ("background", r"abstract|funding|limitation|title$|synopsis|authors?$|^version$|motivation|context"),
    (
        "background",
        r"\bethic|governance|data (?:sharing|protection)|human subjects|disseminat|^(?:table of )?contents$",
    ),
    ("other", r"data source|database|^data$|^source$"),
    ("arms", r"treatment|strateg|\barms?\b|exposure|cohorts|groups|intervention|compar|drugs|regimen"),
]
_LABEL_WORDS = frozenset(
    """the of and or & / for to is are be who what we study trial target primary secondary main key criteria criterion
    inclusion inclusions include included exclusion exclusions exclude excluded eligibility eligible ineligible not
    population participants patients subjects selection entry cohort cohorts time zero 0 t0 index date event landmark
    anchor baseline start follow up follow-up followup period window dates enrolment enrollment accrual recruitment
    calendar washout assignment allocation procedure procedures outcome outcomes endpoint endpoints end point points
    at risk censoring analysis analyses statistical plan methods causal contrast contrasts estimand covariates
    confounders background rationale introduction objective objectives aim aims purpose question research hypothesis
    summary title author authors version data source database treatment treatments strategy strategies arms exposure
    exposures groups interventions comparison compared drugs definition definitions sensitivity subgroup subgroups
    references synopsis protocol interest left out in if all any must apply additional rules rule requirements
    required reasons grounds conditions ineligibility measure measures ascertainment
    origin can may enter take part have design code codelists list lists operational negative control controls
    safety adjustment variables potential confounding factors effect modifiers
    prespecified pre-specified""".split()
)
_SIDE_WORDS = ("inclusion", "exclusion", "eligibility")
# Subheadings that only sort criteria, and leave their side as it is.
_CATEGORIES = frozenset(
    """and general demographic demographics laboratory lab labs clinical medication medications medicines
    drug drugs diagnosis diagnoses comorbidity comorbidities medical history procedures other additional
    renal hepatic kidney liver cardiac haematological hematological function setting administrative
    criteria values results tests""".split()
)


def is_category(text: str) -> bool:
    return bool(text.strip()) and set(bare_title(text).split()) <= _CATEGORIES


def names_several_parts(title: str) -> bool:
    """As "Cardiac eligibility and follow-up" does, and says nothing of how the criteria combine."""
    bare = bare_title(title)
    topics = {topic_of_heading(one) for one in re.split(r",? (?:and|&) |, ", bare)}
    is_plain = set(re.findall(r"[\w-]+", bare)) <= (_LABEL_WORDS | _CATEGORIES) - {"any", "not", "or", "if"}
    return is_plain and len(topics) > 1 and not topics & {"inclusion", "exclusion"} and "(" not in bare


@lru_cache(maxsize=256)
def label_of(title: str, topic: Topic) -> str:
    bare = bare_title(title)
    return next((label for own, label, pattern in _LABELS if own == topic and re.search(pattern, bare)), "")


def timing_in(title: str) -> str:
    """As in "Outcomes (within 90 days)"."""
    found = re.search(r"\(([^()]*(?:\b(?:hour|day|week|month|year)s?|\d ?h)\b[^()]*)\)", title)
    return found[1] if found else ""


def is_of_variants(title: str) -> bool:
    return bool(_OF_VARIANTS.search(bare_title(title)))


def unnumbered(title: str) -> str:
    return re.sub(r"^(?:[A-Z]\.)?\d+(?:\.\d+)*[.)]? ", "", title.strip(" :"))


def is_code_appendix(text: str) -> bool:
    return bool(
        re.search(r"(?i)\b(?:appendix|annex|supplement\w*)\b.*\b(?:codes?\b|code ?list|(?:concept|value) set)", text)
    )


def topic_of_heading(text: str) -> Topic:
    bare = re.sub(r"\((?:see|also)\b[^()]*\)", "", bare_title(text))
    is_misspelt = "criteria" in bare or any(get_close_matches(word, _SIDE_WORDS, cutoff=0.8) for word in bare.split())
    otherwise: Topic = "unsided" if is_misspelt and "conclu" not in bare else "other"
    return next((topic for topic, pattern in _KEYWORDS if re.search(pattern, bare)), otherwise)


@lru_cache(maxsize=256)
def topic_of_label(text: str) -> Topic | None:
    """Unlike a heading, a label is known only when all its words are."""
    words = re.sub(r"[(),/]", " ", bare_title(text)).split()
    if not 0 < len(words) <= 7 or set(words) - _LABEL_WORDS or text.endswith(","):
        return None
    topic = topic_of_heading(text)
    return (
        None
        if (topic == "other" and not {"data", "database", "source"} & set(words))
        or (words == ["patients"] and not text.rstrip().endswith(":"))
        else topic
    )


@lru_cache(maxsize=256)
def bare_title(text: str) -> str:
    """In lower case, without its number."""
    text = re.sub(r"^(?:section |part )?(?:\d+(?:\.\d+)*|[ivx]+[.)]|[a-z][.)])[.):]?\s+", "", text.lower().strip())
    return text.strip(" :.?[]")
