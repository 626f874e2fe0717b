"""Says which part of the study one sentence of prose defines, from its section and its own words."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Literal

from vtharness.contracts.outline import Part
from vtharness.contracts.regex import Regex
from vtharness.reasoners.builtin import arms, frames, narrative
from vtharness.reasoners.builtin.drafts import RECORDS
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.titles import CRITERIA, DESIGN, Topic

# A `note` bears on time zero without defining it. A `summary` names arms, and yields to a list of them.
# An `aside` speaks of doses or orders, and matters only if the arms do not.
# A `sealed` title names criteria inside another analysis, and matters only if the study has none of its own.
# A `reported` sentence stands among outputs and diagnostics, and matters only if it changes the estimate.
# A `preferred` outcome is the primary one only if no other is. An `abbreviation` matters only if it is used.
Route = (
    Part
    | Literal["note", "summary", "aside", "criterion", "lead_in", "sealed", "background"]
    | Literal["reported", "preferred", "abbreviation"]
)

_ZERO = r"(?:time zero|index (?:date|time)|cohort entry|landmark|t0|baseline)"
_DEFINES_ZERO = Regex(
    rf"^(?:[^,]*, )?(?:the |each \w+'s |their |a \w+'s )?(?:{_ZERO}|anchor(?: event)?)(?: \([^()]*\)|, [^,]*,)?"
    r" (?:is|was|will be|occurs|falls|=)\b|^(?:\w+ ){1,2}enters?\b(?! only| if)"
    rf"|\({_ZERO}\)|\b(?:is|as|defines|marks|sets?|define|place|call|call this) (?:the |their )?{_ZERO}\b",
    re.IGNORECASE,
)
_ENTRY_BEGINS = Regex(
    r"(?i)(?:the )?cohort entry (?:will |shall )?(?:begins?|began|starts?|started|occurs?|occurred) "
    r"(?:with|at|(?:up)?on|when) "
)
_DEFINES_OUTCOME = Regex(
    r"(?i)^(?:the |our )?(?:\w+ )?(?:outcome|end ?point)s?(?: of interest)? (?:is|are|will|was|were)"
)
_COMPARES = Regex(r"(?i)\b(?:compar|contrast|versus|vs\b|against|strategies|arms|groups|classified|assigned)")
_NAMES_TREATMENTS = Regex(r"(?i)the (?:exposure|treatment|intervention)s?(?: of interest)? (?:is|are) .* (?:or|and) ")
_FOLLOWS = Regex(r"(?i)^(?:follow-up|\w+(?: \w+)? (?:is|are|will be) followed|we (?:will )?follow)")
_STARTS = Regex(r"(?i)\bfollow-up (?:will )?(?:start|begin)")
_SIGNALS = Regex(
    r"(?i)wash-?out|\benrol|\bonly (?:\w+ )?(?:patients|people|adults|those|doses|orders|men|women)|\bonly\.?$"
    r"|allowed|permitted|prohibit|restrict|\bmust\b|\brequire|\bmissing\b|\beligib|\bexclu[sd]"
    r"|\b(?:primary|principal|first) (?:diagnos\w+ )?position"
)
_EXPLAINS = Regex(r"(?i)(?:the|a) propensity score is the (?:conditional )?probability (?!.*(?:estimat|regress))")
_OF_COVARIATES = Regex(r"(?i)(?:[\w-]+ ){0,2}(?:covariates|variables|features)\b")
_OF_PRIOR_OUTCOMES = Regex(r"(?i)\b(?:prior|previous) outcome|the outcome (?:prior|before)")
_OF_CHANCE = Regex(r"(?i)randomi[sz]|^(?:non-?)?random\b|IPT?W|propensity|comparator design")
_OF_PEOPLE = Regex(r"(?i)\b(?:patients|people|persons|subjects|participants|individuals|adults|men|women|those)\b")
_LEAD_IN_WORDS = frozenset(
    """a an the of to in on at for and or is are be will must shall should we they patients patient person
    persons people each every participant participants subjects individuals anyone who that if when meet
    meets meeting met satisfy satisfies satisfying fulfil fulfils fulfill all any one more least none
    following these below criteria criterion conditions condition requirements requirement apply applies
    applied hold holds order this listed given written eligible included include excluded exclude
    exclusion inclusion ineligible not enter study cohort from have has with time zero index date entry
    baseline assessed evaluated checked as follows then also need needs require required qualify true
    reasons reason left out there two three four five six it leave both only taken leads lead results
    result grounds disqualify disqualifies disqualified ruled rule rules barred bar enrol enroll
    enrolled enrolment enrollment only further additionally also addition but those them do does it no
    cannot can may keep entry take part join considered key main selection population what which
    sufficient enough being there s 1 either trial record records fulfilled satisfied met present judged
    turn used use eligibility defined by were was whom remove removed drop dropped database""".split()
)
_SUBJECTS = frozenset(
    """TERM CODES AGE SEX ADULT ENCOUNTER PLACE STAY TIME_UNIT DATE OBSERVATION DEFINED HISTORY PRIOR
    BEFORE AFTER""".split()
)
_EXCLUDES = Regex(
    r"(?i)exclu[sd]|disqualif|ineligib|rule[sd]? out|\bbar(?:s|red)?\b|le(?:ft|ave) out|not (?:be )?(?:eligible"
    r"|included|enter)"
)
_DENIES = Regex(r"(?i)\b(?:not|none|no|neither|without|unless|lack|lacks)\b")
_TESTS = frozenset(("CODES", "CMP", "POST_CMP", "AGE_POST_CMP", "AGE_CMP"))


_OTHER_ANALYSIS = Regex(
    r"(?i)\b(?:sensitivity|sub-?group|secondary|exploratory|supplementary|post.hoc)(?: (?:and|or))?(?: [\w-]+)? "
    r"(?:analys[ie]s|objectives?)\b(?!(?<=secondary analysis) of)"
)
_VARIED = Regex(r"(?i)\((?:\w+ ){0,3}(?:varied|relaxed|tightened) in [^()]{1,60}\)")
_ELSEWHERE = Regex(
    r"(?i)\b(?:code ?(?:lists?|sets?)|codes|concept sets?|value sets?|definitions|criteria)\b.{0,80}"
    r"\b(?:in|see|at|from|on) (?:the |an? |our )?(?:[\w-]+ ){0,2}"
    r"(?:appendi|annex|supplement|attach|spreadsheet|repository|github|e?table [A-Z]?\d|https?:"
    r"|\S+\.(?:csv|xlsx?|md|json|txt|docx?|pdf)\b)|\bcode ?book|other protocol.(?:defined|specified)"
)


def other_analysis_at(text: str) -> int | None:
    """Where it first speaks of an analysis that is not the primary one, unless it speaks of that too."""
    found = _OTHER_ANALYSIS.search(_VARIED.sub(lambda aside: " " * len(aside[0]), text))
    return found.start() if found and not re.search(r"(?i)\b(?:primary|main) (?:and|or|analys)", text) else None


def is_of_subgroups(sentence: str) -> bool:
    """Of all the other analyses, only these are run."""
    return bool(
        re.match(r"(?i)(?:[\w-]+ ){0,5}sub-?group(?:s| analys[ie]s)\b(?!.*sensitivity)", sentence)
    ) and not re.search(r"(?i)sensitivity|exploratory|post.hoc", sentence)


def is_of_another_analysis(sentence: str, words_of: Callable[[str], Sequence[Word]]) -> bool:
    """One that states something first ("Men are excluded, except in a sensitivity analysis") is not."""
    start = other_analysis_at(sentence)
    return start is not None and not _states_something(words_of(sentence[:start]))


def defines_zero_outright(sentence: str) -> bool:
    return bool(_DEFINES_ZERO.search(sentence) or _ENTRY_BEGINS.match(sentence))


def is_of_people(sentence: str) -> bool:
    """Whether it could say who is in the study, as "We include age and sex" cannot."""
    return bool(_OF_PEOPLE.search(sentence))


def is_of_that_outcome(sentence: str) -> bool:
    """Whether it qualifies the outcome in the sentence before it."""
    return bool(re.search(r"(?i)\b(?:this|that) (?:outcome|end ?point)\b|^(?:all|each) of these\b", sentence))


def names_a_contrast(text: str) -> bool:
    return bool(re.search(r"(?i)per.protocol|as.treated|on.treatment|inten\w+.to.treat|\b(?:ITT|AT[ETO])\b", text))


def refers_back(sentence: str) -> bool:
    """As "It adjusts for age" does to the analysis before it."""
    is_of_the_primary = re.search(r"(?i)\b(?:primary|main) analys", sentence[:30])
    opens_so = re.match(
        r"(?i)(?:(?:in|for) )?(?:it|its|this|that|these|there|here|(?:the |a )?(?:latter|first|second|third)"
        r"(?:ly)?|another|finally)\b",
        sentence,
    )
    return not is_of_the_primary and bool(opens_so or re.search(r"(?i)\b(?:this|that|these) analys|instead", sentence))


def _states_something(words: Sequence[Word]) -> bool:
    return any(word.type in ("FRAME", "MUST", "NUMBER", "TERM", "CODES", "ZERO", "WASHOUT", "DATE") for word in words)


def points_elsewhere(sentence: str) -> bool:
    """Whether it leaves codes or criteria to a code book, an appendix or another file."""
    return bool(_ELSEWHERE.search(sentence))


def is_lead_in(sentence: str, words: Sequence[Word], topic: Topic) -> bool:
    """ "Patients must meet all of the following:" announces criteria. "Any of the following" is one inclusion."""
    unknown = set(re.findall(r"[^\W_]+", sentence.lower())) - _LEAD_IN_WORDS
    return not unknown and governs_each(sentence, words, topic)


def governs_each(sentence: str, words: Sequence[Word], topic: Topic) -> bool:
    """Whether each item under the sentence decides by itself, as a criterion does."""
    said = re.sub(
        r"\b(?:following|these|all|the) (?:two|three|four|five|six|\d)\b|(?:every|each) one", "all", sentence.lower()
    )
    said = re.sub(r"\d+[- ](?:minute|hour|day|week|month|year)|day -?\d+|time 0", "", said)
    if re.search(r"\b(?:two|three|four|five|six|[2-9])\b(?! (?:\w+ )?(?:criteria|conditions|exclusions) appl)", said):
        return False
    if side_announced(sentence, words, topic) == "exclusion":
        needs_all = re.search(r"\b(?:all|both) (?:of|must|apply|hold)|\b(?:meets?|meeting) (?:all|both)", said)
        return not needs_all and not (_EXCLUDES.search(said) and _DENIES.search(_EXCLUDES.sub("", said)))
    return not re.search(r"\b(?:any|either|one|1|not)\b|defined", said)


def side_announced(lead_in: str, words: Sequence[Word], topic: Topic) -> Topic:
    is_plain = not set(re.findall(r"[^\W_]+", lead_in.lower())) - _LEAD_IN_WORDS
    if _EXCLUDES.search(lead_in) or (is_plain and _DENIES.search(lead_in)):
        return "exclusion"
    return min(frames.sides(words), default=topic)


def names_a_subject(words: Sequence[Word]) -> bool:
    return any(word.type in _SUBJECTS for word in words)


def names_a_treatment(words: Sequence[Word]) -> int:
    return sum(word.type in ("TERM", "PLACEBO") for word in narrative.with_study_drugs(words))


def looks_like_a_rule(words: Sequence[Word]) -> bool:
    return any(word.type in _TESTS or word.type in ("BEFORE", "HISTORY") for word in words)


def route(sentence: str, words: Sequence[Word], topic: Topic, is_inline: bool) -> Route:
    types, sides = {word.type for word in words}, frames.sides(words)
    if topic == "reporting" or _EXPLAINS.match(sentence):
        return "stray" if sides and is_of_people(sentence) else "reported"
    if topic == "analysis" and (_OF_COVARIATES.match(sentence) or _OF_PRIOR_OUTCOMES.search(sentence)):
        return topic
    if topic == "design" and _OF_CHANCE.search(sentence) and not (sides or types & {"TERM", "TIME_UNIT"}):
        return "reported"
    if topic in ("sealed", "background"):
        rules_now = any(
            word.type == "FRAME" and re.match(r"(?i)(?:we|is|are|will)\b(?!.*\bleft)", word.text) for word in words
        )
        return "stray" if topic == "background" and rules_now and "confound" not in sentence else "background"
    if _defines_time_zero(sentence, words, topic):
        return "time_zero"
    if _DEFINES_OUTCOME.search(sentence):
        return "outcome"
    if _FOLLOWS.search(sentence) and topic != "outcome":
        return (
            "outcome"
            if re.search(r"(?i)\bfor (?:an? |the )?(?:first )?(?!up|at|most)[a-z]{4}", sentence)
            and types & {"DEATH", "CODES"}
            else "follow_up"
        )
    if topic in CRITERIA and not sides and re.search(r"(?i)\b(?:are|is|were|be) censored\b", sentence):
        return "follow_up"
    may_lead_in = topic in CRITERIA or (sides and (topic == "other" or sentence.endswith(":")))
    if may_lead_in and is_lead_in(sentence, words, topic):
        return "lead_in"
    of_design = types & {"WASHOUT", "DATE", "DEATH", "BOTH", "BOTH_DRUGS", "OBSERVATION", "STUDY_DRUG"}
    if is_inline and sides and looks_like_a_rule(words) and not of_design:
        return _criterion(sentence, words, topic)
    if topic in (*DESIGN, "other") and (found := _of_design(sentence, words, topic)):
        return found
    if not sides and {"DEATH", "TIME_UNIT"} <= types and not types & {"BEFORE", "NOT"} and topic != "analysis":
        return "outcome" if topic != "follow_up" else topic
    if topic in CRITERIA or (topic == "other" and sides):
        return _criterion(sentence, words, topic)
    if topic in ("outcome", "follow_up", "analysis") and not any(
        word.type == "FRAME" and word.text.lower() not in ("include", "includes") for word in words
    ):
        return topic
    if "FRAME" in types or _SIGNALS.search(sentence) or types & _TESTS or {"ZERO", "NUMBER"} <= types:
        return "stray"
    return "aside" if any(word.type == "MARK" and word.value in RECORDS for word in words) else "background"


def _defines_time_zero(sentence: str, words: Sequence[Word], topic: Topic) -> bool:
    types = {word.type for word in words}
    if _ENTRY_BEGINS.match(sentence) and topic not in ("outcome", "analysis") and not re.search(r"\d{4}", sentence):
        return True
    if topic in ("inclusion", "exclusion", "outcome", "analysis") or (topic in CRITERIA and frames.sides(words)):
        return False
    if _DEFINES_ZERO.search(sentence) and types & {"FIRST", "WHICHEVER", "NUMBER", "MARK", "WHEN_OF"}:
        return not (topic == "arms" and names_a_treatment(words) > 1)
    # "... and ends at the earliest of" says nothing of where it starts.
    opening = takewhile(
        lambda word: word.text.lower().partition(" ")[0] not in ("ends", "end", "ended", "until"), words
    )
    is_first = {word.type for word in opening} & {"FIRST", "WHICHEVER"} and not types & {
        "BEFORE",
        "PRECEDING",
        "FRAME",
        "DEATH",
        "CODES",
    }
    return bool(
        is_first and topic not in CRITERIA and (_STARTS.search(sentence) or ("ZERO" in types and topic != "arms"))
    )


def _of_design(sentence: str, words: Sequence[Word], topic: Topic) -> Route | None:
    types, bare = {word.type for word in words}, sentence.rstrip(".")
    leaves_out = narrative.says_who_is_left_out(words)
    drugs = names_a_treatment(words) if types & {"TERM", "PLACEBO"} else 0
    if drugs and not leaves_out and not frames.sides(words) and topic != "time_zero":
        if not arms.COMPARES.fullmatch(bare) and any(pattern.fullmatch(bare) for pattern in arms.NAMED_IN_PROSE):
            return "arm"
        if topic == "arms" or (drugs > 1 and _COMPARES.search(sentence)):
            return "summary"
    if topic == "arms" and _NAMES_TREATMENTS.match(sentence):
        return "summary"
    if topic != "other":
        return "time_zero" if topic == "time_zero" else "note"
    of_arms = types & {"BOTH", "BOTH_DRUGS"} or re.search(
        r"(?i)\bneither\b(?!.*\bnor\b)|\bdischarged\b|\bdie[sd]?\b", sentence
    )
    of_period = types & {"WASHOUT", "DATE"} and types & {
        "WASHOUT",
        "ENROLMENT",
        "OBSERVATION",
        "FRAME",
        "FIRST",
        "MUST",
    }
    tests_nothing = not looks_like_a_rule([one for one in words if one.type != "BEFORE"])
    return "note" if (leaves_out and of_arms and tests_nothing) or of_period else None


def _criterion(sentence: str, words: Sequence[Word], topic: Topic) -> Route:
    depth, is_a_series = 0, False
    for word in frames.split_policy(words)[0]:
        depth += (word.type == "LPAR") - (word.type == "RPAR")
        is_a_series |= word.type == "SEMICOLON" and not depth
    # Semicolons could part one criterion or several, and a lone policy could be about any of them.
    is_lone_policy = frames.missing_policy(words, words) and all(word.type != "NUMBER" for word in words)
    if (is_a_series and ":" not in sentence) or is_lone_policy:
        return "stray"
    if topic in ("inclusion", "exclusion"):
        return topic
    return min(frames.sides(words), default="stray" if topic == "unsided" else "criterion")
