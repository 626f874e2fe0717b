"""The wording around arms and time zero.

These sentences have few possible meanings and endless wordings. So their words are sorted first: those that can
only describe the design are inert, and the grammar must account for all the others.
"""

import itertools
import re
from collections.abc import Sequence

from vtharness.contracts.protocol import FirstUse, Landmark
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import MINUTES
from vtharness.reasoners.builtin.lexer import Word

_INERT_TYPES = frozenset(
    """MARK PEOPLE WHO ZERO OF FOR WITH IN ON AT BY COMMA COLON LPAR RPAR EQUALS DEFINED STUDY_DRUG FIRST
    MUST IF THEN EITHER BOTH OR WHEN_OF WHICHEVER ANYTIME PRECEDED BOTH_DRUGS INCLUSIVE INCLUDED
    FOLLOW_UP FOLLOWED SLASH SEMICOLON RELATIVE_TO HISTORY""".split()
)
_INERT_MARKS = frozenset(
    ("given", "received", "ordered", "dispensed", "drug", "new", "plain", "any", "all", "diagnosis", "procedure")
)
_INERT_WORDS = frozenset(
    """we our this these those what whichever whatever whom here below above itself themselves someone so
    as thus therefore hence well simply just actually directly exactly accordingly respectively namely
    alike arm arms group groups cohort cohorts strategy strategies class classes regimen regimens option
    options agent agents medicine medicines product products ingredients substance study trial analysis
    analyses base design protocol approach comparison comparisons comparator comparators reference
    referent control active head target emulation definition definitions rule purpose membership status
    interest choice patient's person's time date moment point clock timestamp stamp instant beginning
    onset origin table list data source database compare compares compared comparing versus vs against
    contrast contrasts contrasted emulate emulates emulated define defines defined defining describe
    described call called consider considered regard regarded serve serves serving act acts take takes
    become becomes constitute constitutes correspond corresponds coincide coincides equal equals mark
    marks marked set sets fix fixes fixed open opens place places put puts make makes form forms assign
    assigns assigned assignment allocate allocated allocation classify classified classification grouped
    belong belongs belonging join joins joined determine determines determined decide decides decided
    depend depends according based follows assess assessment ascertain ascertained ascertainment
    identify identified read look looks enter enters entered entering enrol enroll enrols enrolled
    recruited qualify qualifies qualifying satisfy satisfies satisfying fulfil fulfils fulfill
    contribute contributes row per counted counting come comes came happen happens happened appear
    appears appearing get gets got go goes fall falls falling index indexed anchored apply applies
    applied hold holds named consist consists comprise comprises includes respective corresponding
    relevant specified stated matching concept concepts rxnorm systemic single one's into onto among
    across either's drug's arm's incident commence commences commenced commencing lookup formed whenever
    accepted acceptable listed judged requirement requirements condition conditions criteria criterion
    avoid avoids avoiding prevent immortal bias omop mimic mapped common model ehr electronic health
    containing contain contains retrospective observational pragmatic fit fits match matches done
    applicable respects respect passes use supplies supply provides provide gives drawn draws comprising
    plan propose intend""".split()
)
_DETERMINERS = Regex(r"(?:whichever|either|neither|these|those|two|three|four|both|study|index|assigned|qualifying)$")
_OUT = Regex(
    r"\b(?:exclud(?:e|ed|es)|left out|leaves? \w* ?out|dropp?(?:ed|s)?|removed|omitted|ineligible|set aside"
    r"|(?:not|cannot|never) (?:be )?(?:part of|included|eligible|analy[sz]ed|assigned|studied|enrolled|enter"
    r"|qualify|counted"
    r"|considered|followed|contribute|classified|in (?:cohort|study|analysis))|(?:in|to) neither (?:arm|group))\b"
)
_STAYS = Regex(
    r"\b(?:remain|remains|stay|stays|kept|keep|retained|retain|not (?:excluded|left out|removed|dropped)|still "
    r"(?:included|count|counts|eligible))\b"
)
_TWO = Regex(
    r"\bboth\b(?! (?:ends|days|dates|limits|bounds|included|inclusive|the arm|arms are|groups are))|more than "
    r"one|two or more|\btwo\b(?! (?:arms|groups) are)"
)
_TOGETHER = Regex(
    r"same (?:\w+ )?(?:time|moment|instant|minute|timestamp|day|date)|simultaneous|together|\btie[sd]?\b|at "
    r"(?:that|this|one) (?:time|moment|instant)|at once|at time zero|on the index date"
)
_ROUTES = Regex(
    r"(?i)\b(?:intra\w+|iv|oral\w*|po|subcut\w*|\w*enteral|inhal\w+|topical|infus\w+|bolus|tablet\w*|high|low|mg"
    r"|prophyla\w+|therapeutic|long|short)\b"
)
_REMARK_WORDS = frozenset(
    """same simultaneously together tie ties tied more than two or neither none nor no not cannot never
    part studied analysed analyzed out left leave leaves exclude excludes excluded dropped drop removed
    omitted aside even still remain remains stay stays kept keep retained retain discharged discharge
    earlier already before prior until up to and but whereas while although though whether outside they
    one other calendar day then minute instant""".split()
)


def is_inert(word: Word) -> bool:
    if word.type == "MARK":
        return word.value in _INERT_MARKS or word.text.lower() in ("count", "counts", "measured", "mean", "level")
    if word.type == "FOLLOWED":
        return word.text.lower() not in ("ends", "continues", "lasts", "censored", "censoring")
    if word.type == "FRAME":
        return word.value == "inclusion"
    if word.type == "FOLLOWING":
        return "these" in word.text.lower()
    return word.type in _INERT_TYPES or word.text.lower() in _INERT_WORDS


def with_study_drugs(words: Sequence[Word]) -> list[Word]:
    """ "Either antibiotic", "the two statins" and "three arms" only point at the arms."""
    kept: list[Word] = []
    for place, one in enumerate(words):
        earlier, later = kept[-1] if kept else None, words[place + 1 : place + 4]
        points = earlier and _DETERMINERS.search(earlier.text.lower()) and not is_inert(one)
        is_noun = not any(word.type == "TERM" for word in later) and (
            one.type == "TERM" or all(word.value != "drug" for word in later[:1])
        )
        # "Any antibiotic listed above", "whichever anticoagulant".
        points = points or (
            one.type == "TERM" and any(word.text.lower() in ("listed", "named", "above") for word in later[:2])
        )
        if earlier and points and one.type in ("WORD", "TERM") and is_noun and not _ROUTES.search(one.text):
            if earlier.type not in ("NOT", "BOTH") and earlier.text.lower() != "whichever":
                kept.pop()
            kept.append(Word("STUDY_DRUG", None, "drug", one.start, one.end))
        else:
            kept.append(one)
    nouns = re.compile(
        r"(?i)(?:study|treatment|active|arms?|groups?|strateg\w+|cohorts?|drugs?|treatments|medic\w+|agents?"
        r"|classes|of)\b"
    )
    idle = {word for word, later in itertools.pairwise(kept) if word.text == "same" and later.type == "PERIOD"}
    idle |= {word for word, later in itertools.pairwise(kept) if word.type == "PRIOR" and later.type == "OF"}
    # "0-24 hours" is 24 hours.
    for word, to, end, unit in zip(kept, kept[1:], kept[2:], kept[3:], strict=False):
        if (word.type, word.value, to.type, end.type, unit.type) == ("NUMBER", 0, "TO", "NUMBER", "TIME_UNIT"):
            idle |= {word, to}
    if any(word.type == "DATE" for word in kept):
        idle |= {word for word in kept if word.text.lower() in ("only", "dates")}
    if says_who_is_left_out(kept):
        return [word for word in kept if word not in idle]
    for earlier, word, following in zip([None, *kept], kept, [*kept[1:], None], strict=False):
        counts_arms = word.type == "NUMBER" and word.text.isalpha() and (not following or nouns.match(following.text))
        if counts_arms and (not earlier or earlier.type != "CMP"):
            idle.add(word)
        # "On the day of the first dose" is no length of time.
        if (
            word.text.lower() == "day"
            and (not earlier or earlier.type != "NUMBER")
            and following
            and following.type in ("OF", "ON", "WHO", "PEOPLE")
        ):
            idle.add(word)
    return [word for word in kept if word not in idle]


def clauses(words: Sequence[Word]) -> list[list[Word]]:
    found: list[list[Word]] = [[]]
    for place, word in enumerate(words):
        joins = word.text.lower() in ("but", "while", "whereas") or (
            word.type == "AND" and place and words[place - 1].type == "COMMA"
        )
        opens = (
            joins
            and any(one.type == "PEOPLE" for one in words[place + 1 : place + 2])
            and _OUT.search(_text(found[-1]))
        )
        if word.type == "SEMICOLON" or opens:
            found.append([])
        else:
            found[-1].append(word)
    return [clause for clause in found if clause]


def says_who_is_left_out(clause: Sequence[Word]) -> bool:
    said = _text(clause)
    return bool(_OUT.search(said) or re.search(r"\bdischarge|\balive\b|\bsurviv", said))


def restates_who_is_left_out(clause: Sequence[Word], design: FirstUse | Landmark) -> bool:
    """Whether a clause leaves out, or keeps, just the patients that the design does anyway."""
    said, types = _text(clause), {word.type for word in clause}
    rest = [word for word in clause if not is_inert(word) and word.type not in ("FRAME", "KEPT", "TERM", "NOT")]
    rest = [word for word in rest if not set(word.text.lower().split()) <= _REMARK_WORDS]
    reason = _STAYS.sub("", _OUT.sub("", said))
    if re.search(r"\b(?:not|never|without)\b(?! (?:receive |given |start )?(?:either|any))", reason):
        return False
    if isinstance(design, FirstUse):
        rest = [word for word in rest if word.type not in ("PERIOD", "ENROLMENT")]
        if rest or not _OUT.search(said) or re.search(r"discharge|before|prior|earlier|already", said):
            return False
        is_outside = "outside" in said and design.period and not design.washout
        return bool(
            (_TOGETHER.search(said) and _TWO.search(said))
            or is_outside
            or (not _TWO.search(said) and re.search(r"neither|none", reason))
        )
    rest = [word for word in rest if word.type not in ("DEATH", "ALIVE")]
    if "discharge" in said:
        is_kept = _STAYS.search(said) and not _OUT.search(_STAYS.sub("", said))
        return bool(
            is_kept and "DEATH" not in types and not beyond_the_window([w for w in rest if w.type != "PLACE"], design)
        )
    if (
        beyond_the_window(rest, design)
        or re.search(r"after (?:time zero|landmark|index)|outside", said)
        or (_TOGETHER.search(said) and "DEATH" not in types)
    ):
        return False
    if "ALIVE" in types:
        return not _OUT.search(said)
    if "DEATH" in types and not types & {"ZERO", "THEN", "PERIOD", "TIME_UNIT"}:
        return False
    return (
        bool(_OUT.search(said))
        and not _STAYS.search(said)
        and bool("DEATH" in types or _TWO.search(said) or re.search(r"neither|none|\bno\b|\bnot\b", reason))
    )


def restates_the_washout(clause: Sequence[Word]) -> bool:
    """ "Use before the washout is allowed", "it need not be the first ever"."""
    if not re.search(
        r"allowed|permitted|need not|not (?:have to|necessarily|disqualif|matter|exclude|bar)", _text(clause)
    ):
        return False
    words = ("WASHOUT", "NOT", "KEPT", "PRIOR", "BEFORE", "OUTSIDE", "ENROLMENT", "PERIOD", "TO", "FRAME")
    return all(
        is_inert(word)
        or word.type in words
        or word.text.lower() in ("necessarily", "disqualify", "matter", "bar", "older")
        for word in clause
    )


def ties_by_day(clause: Sequence[Word]) -> bool:
    return bool(re.search(r"same (?:calendar )?(?:day|date)|on (?:the )?index date", _text(clause)))


def beyond_the_window(words: Sequence[Word], design: Landmark) -> list[Word]:
    """The words that are left when those that describe the span from the anchor to time zero are taken out."""
    anchors = {concept.name for concept in design.anchor.concepts}
    left, place = [], 0
    while place < len(words):
        word, following = words[place], words[place + 1 : place + 2]
        if word.type == "NUMBER" and following and following[0].type == "TIME_UNIT":
            minutes = float(str(word.value)) * MINUTES[following[0].value]  # type: ignore[index]
            left += [word] * (minutes != design.after.rough_minutes)
            place += 1
        elif word.type == "TIME_UNIT":
            left += [word] * (
                word.text.lower() not in ("days", "day")
                or not (design.after.rough_minutes == MINUTES["days"] or word.text.lower() == "days")
            )
        elif word.type in ("ENCOUNTER", "STAY", "PLACE"):
            left += [word] * (
                word.value not in anchors and not re.fullmatch(r"(?i)(?:that|this) (?:stay|admission)", word.text)
            )
        elif word.type not in (
            "FROM",
            "TO",
            "BETWEEN",
            "AND",
            "AFTER",
            "FOLLOWING",
            "ON_OR_AFTER",
            "ON_OR_BEFORE",
            "PERIOD",
            "ANCHOR",
            "INCLUDING",
            "SINCE",
        ):
            left += [word] * (not is_inert(word))
        place += 1
    return left


def restates_the_window(words: Sequence[Word], design: Landmark) -> bool:
    """Whether any span that the words give has both the anchor and time zero as its ends."""
    types = {word.type for word in words}
    has_length, has_anchor = (
        "TIME_UNIT" in types,
        bool(types & {"ENCOUNTER", "STAY", "PLACE", "ANCHOR", "FROM", "BETWEEN"}),
    )
    if any(
        one.type in ("AFTER", "FOLLOWING", "ON_OR_AFTER") and later.type == "ZERO"
        for one, later in itertools.pairwise(words)
    ):
        return False
    is_open = (has_anchor and not has_length and "ZERO" not in types) or (
        "ON_OR_BEFORE" in types and not has_anchor and not has_length
    )
    return not is_open and not beyond_the_window(words, design)


def could_define(words: Sequence[Word]) -> bool:
    """Whether a sentence that is not understood has any word that might narrow or move the cohort."""
    harmless = ("WORD", "AND", "TO", "FROM", "BETWEEN", "FOLLOWING", "OUTCOME", "PERIOD")
    is_about_some = any(
        one.type == "PEOPLE" and later.type in ("WHO", "WITH") for one, later in itertools.pairwise(words)
    )
    binding = any(
        word.type in ("MUST", "FRAME", "IF") or word.value == "ordered" or not (is_inert(word) or word.type in harmless)
        for word in words
    )
    return is_about_some or binding or bool(_ROUTES.search(_text(words)))


def _text(words: Sequence[Word]) -> str:
    return " ".join({word.start: word.text.lower() for word in words}.values())
