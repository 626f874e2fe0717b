"""Reads a passage about the analysis: its method, and the lists of covariates and subgroups in it."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import groupby

from vtharness.contracts import limits
from vtharness.contracts.endpoints import AnalysisReading, RiskWindow
from vtharness.contracts.joining import Contradiction, joined
from vtharness.contracts.questions import SET_ASIDE
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import BEFORE
from vtharness.documents.blocks import Text, read_item, sentences
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.endpoints import generated, horizons, methods, offers, secondary
from vtharness.reasoners.builtin.endpoints.covariates import IN_THEIR_PLACE, covariates_of
from vtharness.reasoners.builtin.endpoints.follow_up import FollowUp
from vtharness.reasoners.builtin.endpoints.members import is_category, window_in
from vtharness.reasoners.builtin.endpoints.phrases import Phrase, folded, not_understood
from vtharness.reasoners.builtin.endpoints.pieces import Reader, as_questions, bracketed, tidy, trimmed
from vtharness.reasoners.builtin.endpoints.remarks import of_all_outcomes
from vtharness.reasoners.builtin.endpoints.subgroups import subgroups_of
from vtharness.reasoners.builtin.endpoints.traits import AT_BASELINE
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.lexer import normalised

_COVARIATES = (
    r"(?:(?:the|these|all|following|baseline|potential|measured|pre-?specified|adjustment|model) )*"
    r"(?:covariates?|confounders?|confounding (?:factors|variables)|variables|characteristics)"
)
_SCORE = (
    r"(?:(?:propensity[- ]scores?|PS)(?:[- ](?:matching|stratification))?|weights|IPTW|weighting)"
    r"(?: \([^()]*\))?(?: models?)?"
)
_ARE = r"(?:are|is|were|was|(?:will|shall) (?:be|include)|includes?|included|comprises?|consists? of)"
_OF_COVARIATES = Regex(
    r"(?i)\b(?:(?P<verb>adjust(?:ed|ing|ment|s)?|control(?:led|ling|s)?)(?: (?:is|will be) made)? for"
    r"(?: confounding by)?|conditional on"
    rf"|{_COVARIATES}(?: (?:in|for|of|(?:to be )?(?:used|included) (?:in|for|to (?:fit|estimate))) the (?:{_SCORE}"
    rf"|model|analysis))?(?= ?:| {_ARE}\b| \(|,? (?:including|namely|which includes?)"
    r"| (?:measured|assessed)\b.*:|$)"
    rf"|(?P<score>{_SCORE}|logistic(?: regression)?(?: model)?(?: (?:of|for) treatment)?)(?:,? (?:that|which|is|are"
    r"|will|be|was|were|estimated"
    r"|built|fitted|derived|computed|calculated))*"
    r" (?:from|on|based on|using|with|includes?|including|included|contains?|containing|uses))(?!\w)"
)
_ANNOUNCING = Regex(
    rf"(?i)[ :]*(?:{_COVARIATES}(?=$| ?[:,(]| includ| such| namely))?,?(?: ?\b(?:{_ARE}|including|namely|which"
    r"|the following"
    r"|as follows)\b)*[ :]*"
)
_AS_COVARIATES = Regex(
    r"(?i)(?: (?:are|is|will be|were)(?: (?:included|entered|used))?)?"
    r" as (?:baseline |potential )?(?:an? )?(?:covariates?|confounders?|predictors)\b"
    r"| (?:are|is|will be) the (?:only )?(?:covariates?|confounders?)$"
)
_MEASURED = Regex(
    rf"(?i){_COVARIATES} (?:are|is|will be|were) (?:all )?(?:measured|assessed|ascertained|defined|collected)(.*)"
)
_OF_SUBGROUPS = Regex(
    r"(?i)\b(?:(?:(?:pre-?specified|planned) )?sub-?groups?(?: analys[ie]s)?(?: of interest)?|effect modifi(?:ers?"
    r"|cation)"
    r"|heterogeneity(?: of (?:the )?(?:treatment )?effects?)?|(?:analys[ie]s|results|estimates|effects?)(?: (?:are|is"
    r"|was|were|will|be|also))* (?:stratified|repeated|reported separately|estimated separately)"
    r"|(?:repeat|stratify) the analys[ie]s|stratified analys[ie]s|separately)"
    r"(?: (?:are|is|will|be|were|also|performed|conducted|defined|done|run|examined|assessed|explored|reported|include"
    r"|separately))*"
    r"(?: ?:| (?P<by>by|according to|on the basis of)\b| (?:in|among|for|within|of)\b)?(?: the following)?:? ?"
)
_BEFORE_AN_OUTCOME = Regex(
    r"(?:(?:models?|regression|ratios?|hrs?|curves|differences?|risks?|hazards?|incidences?|\)) (?:for|of)|effect on"
    r"|time to)$"
)
_CENSORS = Regex(
    r"(?i)\b(?:censor|followed|follow-up|on[- ]treatment|as[- ]treated|regardless|irrespective|grace|discharg"
    r"|time[- ]at[- ]risk (?:window|starts|ends|is|begins)|risk window|stockpil|persistence)"
)


def read_analysis(text: str, language: Language, context: Context) -> AnalysisReading:
    with as_questions():
        text, *instead = text.split(f"\n{IN_THEIR_PLACE}")
        reader = Reader(language, context, instead=list(map(normalised, instead)))
        found = _passage(reader, tidy(read_item(text)))
        while reader.instead:
            found = joined(found, covariates_of(reader, Text(reader.instead.pop(0))))
        return found


def _passage(reader: Reader, item: Text) -> AnalysisReading:
    *first, last = sentences(item.text) or [""]
    # What follows a secondary analysis in its passage ("It adjusts for age") is that analysis's too.
    if first and secondary.is_secondary(first[0]) and not secondary.holds_the_primary_too(first[0]):
        if not any(re.match(r"(?i)(?:\w+ ){0,2}(?:primary|main)\b", one) for one in (*first, last)):
            return _secondary(reader, item, ", ".join(one.strip(" .") for one in (*first, last)))
    parts = [*map(Text, first), Text(last, children=item.children)]
    return reduce(joined, (_sentence(reader, one) for one in parts), AnalysisReading())


def _sentence(reader: Reader, item: Text) -> AnalysisReading:
    text = item.text.strip(" .")
    limits.refuse_past(limits.SENTENCE_WORDS, len(text.split()), "Words in a sentence about the analysis", "Split it.")
    if found := generated.left_out(reader, text) or of_all_outcomes(reader, text) or horizons.estimand(reader, text):
        return found
    if len(clauses := secondary.clauses(text)) > 1:
        return joined(_sentence(reader, Text(clauses[0])), _sentence(reader, Text(clauses[1], children=item.children)))
    if secondary.is_secondary(text):
        return _secondary(reader, item, text)
    if offers.extras_in(text) and (found := _without_extras(reader, item, text)):
        return found
    if not item.children and (instead := offers.as_subgroups(reader, text)):
        return reduce(joined, (_plain(reader, Text(one), one) for one in instead))
    try:
        found = _plain(reader, item, offers.with_substitutes(reader, text))
    except Unread:
        if item.children or methods.unsupported(folded(text)) or not offers.only_describes(text):
            raise
        return AnalysisReading(set_aside=(text,), notes=(offers.OF_THE_REPORT,))
    # All outcomes share one method, and the default is no news.
    if secondary.is_of_other_outcomes(text) and found not in (AnalysisReading(), AnalysisReading(model="cox")):
        why = "It is said of some outcomes, and all share the method of the primary one."
        return secondary.beside_the_primary(found) or _set_aside(reader, item, why)
    return found


def _set_aside(reader: Reader, item: Text, why: str) -> AnalysisReading:
    reader.chosen("secondary analysis", why, SET_ASIDE, default=SET_ASIDE)
    return AnalysisReading(set_aside=(item.whole(),))


def _secondary(reader: Reader, item: Text, text: str) -> AnalysisReading:
    rest, is_mixed, found = secondary.unlabelled(text), secondary.holds_the_primary_too(text), None
    with suppress(Undecided, Contradiction):
        found = _plain(reader, item, rest)
    if is_mixed:
        # As in "Intention to treat was primary, with per protocol as a sensitivity analysis".
        if found and len(found.contrasts) > 1 and secondary.beside_the_primary(found):
            return found
        raise Unread("It gives the primary analysis and another in one sentence. Give each a sentence of its own.")
    beside = found and secondary.beside_the_primary(found)
    # With its label taken away, it must still say what it is.
    if beside and (beside != AnalysisReading() or re.search(r"(?i)\bE-values?", text)):
        return beside
    return _set_aside(reader, item, secondary.ONLY_ONE)


def _without_extras(reader: Reader, item: Text, text: str) -> AnalysisReading | None:
    """None where the rest of the sentence may matter, and is not understood."""
    names, rest = offers.extras_in(text), offers.without_extras(text)
    try:
        # In "incidence rates were adjusted for age", the rest is said of them alone.
        is_their_own = not item.children and re.match(r"(?i)(?:the )?\s*(?:is|are|was|were|will)\b", rest)
        found, names = (AnalysisReading(), [text]) if is_their_own else (_plain(reader, item, rest), names)
    except Unread:
        plain = folded(rest)
        says_more = any(fields and fields != {"model": "cox"} for _, fields in methods.claims(plain))
        is_a_list = item.children or _OF_COVARIATES.search(rest) or _OF_SUBGROUPS.search(rest)
        if says_more or is_a_list or methods.unsupported(plain) or _CENSORS.search(rest):
            return None
        found, names = AnalysisReading(), [text]
    note = f"Not offered: {', '.join(offers.extras_in(text))}. No estimate rests on that."
    return joined(found, AnalysisReading(set_aside=(", ".join(names),), notes=(note,)))


def _plain(reader: Reader, item: Text, text: str) -> AnalysisReading:
    """`text` stands for the item's own."""
    methods.refuse_the_unsupported(folded(text))
    label, rest = reader.partition(text, "COLON")
    bare, inside = bracketed(label)
    if re.fullmatch(f"(?i){_COVARIATES}", bare) and inside and (window := window_in(reader, inside)):
        under = Text(f"{bare}: {rest}" + ":" * (text.endswith(":") and bool(rest)), children=item.children)
        found = _sentence(replace(reader, look_back=window), under)
        return joined(found, AnalysisReading(look_back=window if found.generated else None))
    is_labelled = (rest or item.children) and re.fullmatch(rf"(?i){_COVARIATES}|sub-?groups", label)
    if is_labelled and rest.lower() == "none":
        return AnalysisReading()
    # Under its heading, a passage may still be a sentence.
    if is_labelled and re.match(
        r"(?i)[^,:()]*(?:\([^()]*\)[^,:()]*)? (?:will|are|is|were|adjust|includes?)\b|we |sub-?group|adjust"
        r"|large[- ]scale",
        rest,
    ):
        return _sentence(reader, Text(rest + ":" * text.endswith(":"), children=item.children))
    if measured := _MEASURED.fullmatch(text):
        if not AT_BASELINE.sub("", measured[1]).strip():
            return AnalysisReading()
        if window := window_in(reader, measured[1]):
            return AnalysisReading(look_back=None if window == BEFORE else window)
    shorter, without = generated.before_excluding(reader, Text(text, children=item.children))
    if without.generated:
        return joined(without, _plain(reader, shorter, shorter.text))
    by_domain, others = generated.apart(Text(text), False)
    if by_domain.generated and not item.children and not others.children:
        return by_domain
    text = _without_the_arms(reader, text)
    if not item.children and not is_labelled and (whole := _method(reader, text)):
        return whole
    if listing := _with_subgroups(reader, item, text) or _with_covariates(reader, item, text):
        return listing
    if item.children:
        flat = ", ".join([text, *(trimmed(child.text) for child in item.children)])
        if _CENSORS.search(text) and (whole := _method(reader, flat)):
            return whole
        return reduce(joined, (_passage(reader, one) for one in item.children), _required(reader, text))
    return _required(reader, text)


def _without_the_arms(reader: Reader, text: str) -> str:
    """Only the treatment before the reference, since that is the way round in which they are compared."""
    names = [
        "|".join(map(re.escape, (arm.name, *(one.name for one in arm.events.concepts))))
        for arm in reader.context.setting.arms
    ]
    if len(names) != 2:
        return text
    text = re.sub(
        rf"(?i)(?<=probability of )(?:being treated with|receiving|initiating) (?:{names[0]})\b", "treatment", text
    )
    versus = r"(?:with|to|and|versus|vs\.?|against|compared (?:with|to))"
    given = r"(?:patients (?:treated with|receiving) )?"
    compared = rf"(?i)\b{given}(?:{names[0]})(?: arm| group)? {versus} (?:the )?(?:{names[1]})\b"
    listing = _OF_COVARIATES.search(text)
    end = listing.end() if listing else len(text)
    return re.sub(compared, "the arms", text[:end]) + text[end:]


def _unknown(phrases: list[Phrase]) -> list[str]:
    return [one.text for one in phrases if one.kind == "unknown"]


def _method(reader: Reader, text: str, has_covariates: bool = False) -> AnalysisReading | None:
    """None unless every word is known. Part of it may be about follow-up, as a per-protocol analysis often is."""
    phrases = methods.phrases_of(folded(text))
    if not _unknown(phrases):
        return methods.method_of(phrases, has_covariates)
    if not _CENSORS.search(text):
        return None
    edges = [0, *(word.start for word in reader.outermost(text)), len(text)]
    starts = [one for one in edges if not _unknown(methods.phrases_of(folded(text[:one])))]
    ends = [one for one in edges if not _unknown(methods.phrases_of(folded(text[one:])))]
    for start, end in sorted(((a, b) for a in starts for b in ends if a < b), key=lambda pair: pair[0] - pair[1]):
        said = FollowUp.of(text[start:end], reader.context.setting)
        if said.is_whole and _CENSORS.search(text[start:end]):
            window = said.window()
            around = methods.phrases_of(folded(text))
            ranked = methods.contrasts_of([one.kind for one in around])
            rest = methods.method_of(methods.phrases_of(folded(f"{text[:start]} , {text[end:]}")), has_covariates)
            follow_up = AnalysisReading(follow_up=window if window != RiskWindow() else None)
            return reduce(
                joined, (rest.model_copy(update={"contrasts": (), "secondary": ()}), said.analysis, follow_up), ranked
            )
    return None


def _required(reader: Reader, text: str, has_covariates: bool = False) -> AnalysisReading:
    if found := _method(reader, text, has_covariates):
        return found
    if found := _of_named_outcomes(text, has_covariates):
        return found
    unknown = _unknown(methods.phrases_of(folded(text)))
    if _CENSORS.search(text):
        others = " ".join(FollowUp.of(text, reader.context.setting, is_announced=True).unknown).split()
        unknown = [one for one in unknown if one in others] or unknown
    raise not_understood(unknown, methods.SUPPORTED)


def _of_named_outcomes(text: str, has_covariates: bool) -> AnalysisReading | None:
    """As in "a Cox model for major bleeding". Whoever joins the passages checks that each name is an outcome's."""
    phrases, names, kept = methods.phrases_of(folded(text)), [], list[Phrase]()
    for is_unknown, group in groupby(phrases, lambda one: one.kind == "unknown"):
        run = list(group)
        before = " ".join(one.text for one in kept[-3:])
        if is_unknown and not _BEFORE_AN_OUTCOME.search(before):
            return None
        names += [" ".join(one.text for one in run)] * is_unknown
        kept += [Phrase("idle", "outcome")] if is_unknown else run
    method = methods.method_of(kept, has_covariates)
    return None if method.contrasts or method.follow_up else method.model_copy(update={"outcomes": tuple(names)})


def _with_subgroups(reader: Reader, item: Text, text: str) -> AnalysisReading | None:
    found = _OF_SUBGROUPS.search(text)
    if not found or _OF_COVARIATES.search(text, found.end()):
        return None
    listed = re.sub(r"(?i),? (?:are|is|will be) (?:also )?(?:\w+ed|run|done)$| separately$", "", text[found.end() :])
    before = _sentence(reader, Text(trimmed(text[: found.start()])))
    subgroups = subgroups_of(reader, Text(listed, children=item.children), are_factors=bool(found["by"]))
    if not listed and not item.children:
        raise Unread('It names no subgroup. Write, for example, "Subgroups by sex".')
    return reduce(joined, (AnalysisReading(subgroups=(one,)) for one in subgroups), before)


def _with_covariates(reader: Reader, item: Text, text: str) -> AnalysisReading | None:
    if is_category(text + ":" * bool(item.children)) and not _OF_COVARIATES.match(text):
        return _with_list(reader, AnalysisReading(), Text(text, children=item.children))
    if (
        item.children
        and (closing := _AS_COVARIATES.search(text))
        and re.fullmatch("(?i)the following", text[: closing.start()])
    ):
        return _with_list(reader, AnalysisReading(), Text(text[closing.end() :], children=item.children))
    if (closing := _AS_COVARIATES.search(text)) and not item.children:
        leads = re.finditer(r"(?i)^|\b(?:with|including|includes?|using|use|enter) ", text[: closing.start()])
        start = max(one.end() for one in leads if not _unknown(methods.phrases_of(folded(text[: one.start()]))))
        lead = re.sub(r"(?i)\b(?:includes|enter) $", "", text[:start])
        method = _required(reader, f"{lead} as covariates {text[closing.end() :]}", has_covariates=True)
        return _with_list(reader, method, Text(text[start : closing.start()]))
    # Of "weights from a logistic model on age", the last opening is the list's.
    openings = [
        one for one in _OF_COVARIATES.finditer(text) if not _unknown(methods.phrases_of(folded(text[: one.start()])))
    ]
    if not openings:
        openings = list(_OF_COVARIATES.finditer(text))[:1]
    if not openings:
        return None
    found = openings[-1]
    announcing = _ANNOUNCING.match(text, found.end())
    assert announcing
    listed, after = _ended(reader, text[announcing.end() :])
    if listed.startswith("(") and listed.endswith(")") and not item.children and not reader.has(listed, "COLON"):
        listed = listed[1:-1]
    before = text[: found.end()] if found["score"] else text[: found.start()] + " adjusted" * bool(found["verb"])
    if not listed and not item.children:
        return None
    if not found["score"] and re.search(r"(?i)propensity|\bPS\b", found[0]):
        before += " propensity score"
    before = re.sub(r"(?i)\b(?:built|contains?|containing|includes)\b", "", before)
    method = _required(reader, f"{before} , {after}", has_covariates=True)
    if method.adjustment == "matching" and not re.search(r"(?i)propensity|\bPS\b|call?iper", text):
        raise Unread(f"Not supported: matching on the covariates themselves. {methods.SUPPORTED}")
    return _with_list(reader, method, Text(listed, children=item.children))


def _ended(reader: Reader, text: str) -> tuple[str, str]:
    """A list, and the words about the method that follow it."""
    for word in reader.outermost(text):
        tail = text[word.start :]
        if word.start and re.match(r"(?i)[,;]|(?:using|with|by|via|through|in|and|will|is|are|to)\b", tail):
            phrases = methods.phrases_of(folded(tail))
            telling = [one.text for one in phrases if one.kind != "idle"]
            # One more word after a comma is one more covariate, even if it could be a method's abbreviation.
            is_an_item = re.fullmatch(r"(?i)(?:[,; ]|and )+\w+", tail) and not re.search(r"(?i)ipt?w", tail)
            if not _unknown(phrases) and not is_an_item and (telling or re.match("will|is|are", tail)):
                return trimmed(text[: word.start]), tail
    return text, ""


def _with_list(reader: Reader, method: AnalysisReading, item: Text) -> AnalysisReading:
    return joined(method, covariates_of(reader, item, is_large_scale=bool(method.generated)))
