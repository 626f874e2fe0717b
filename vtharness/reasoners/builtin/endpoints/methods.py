"""Reads the phrases that name a statistical method."""

import re
from contextlib import suppress
from functools import reduce
from typing import Any

from vtharness.contracts.endpoints import AnalysisReading
from vtharness.contracts.estimates import Limits, Trim
from vtharness.contracts.generated import Generated
from vtharness.contracts.joining import joined
from vtharness.reasoners.builtin.endpoints.phrases import Phrase, Phrases, length_in
from vtharness.reasoners.builtin.language import Unread

SUPPORTED = (
    'Wordings that work: "Cox model with stabilised IPTW", "1:1 propensity score matching", "Covariates: age, sex".'
)

_PHRASES, _UNSUPPORTED = Phrases("methods.txt"), Phrases("unsupported.txt")
_PS = r"(?:propensity(?: scores?)?|ps|probability of (?:\w+ ){0,2}(?:treat|expos)\w+|(?:treatment|exposure) model)"
_QUANTILES = {"tertiles": 3, "quartiles": 4, "quintiles": 5, "deciles": 10}
_SAYS: dict[str, dict[str, Any]] = {
    "cox": {"model": "cox"},
    "kaplan_meier": {"model": "kaplan_meier", "death": "censored", "implied": ("model", "death")},
    "logistic": {"model": "logistic"},
    **{one: {"death": one} for one in ("competing", "censored")},
    **{one: {"ties": one} for one in ("efron", "breslow")},
    **{one: {"adjustment": one} for one in ("none", "regression", "overlap", "weighting", "matching", "strata")},
    **{one: {"adjustment": "weighting", "implied": ("adjustment",)} for one in ("weights", "score", "logistic_score")},
    "both_weights": {"adjustment": "weighting", "contrasts": ("per_protocol",), "implied": ("contrasts",)},
    "smr": {"adjustment": "weighting", "estimand": "att"},
    **{one: {"estimand": one} for one in ("ate", "att")},
    "lasso": {"penalty": "l1", "adjustment": "weighting", "implied": ("adjustment",)},
    "large_scale": {"generated": Generated()},
    "solver": {
        "notes": ("Software, solver settings, repeats of cross-validation and knots are not followed to the letter.",)
    },
    "variable_ratio": {
        "adjustment": "matching",
        "ratio": 100,
        "implied": ("ratio",),
        "notes": ("Matching in a variable ratio takes up to 100 comparators, unless a maximum is stated.",),
    },
    "least_at_risk": {
        "notes": ("Patients with no time at risk add nothing to a hazard ratio, and are not removed first.",)
    },
    "calibrate": {"calibrate": True},
    "uncalibrated": {"calibrate": False},
    "unconditional": {"conditional": False},
    "splines": {"splines": True},
    "linear": {"splines": False},
    **{one: {"missing": one} for one in ("complete_case", "indicator")},
}
CONTRASTS = ("intention_to_treat", "as_treated", "per_protocol")
_OF_SCORES = {"score", "logistic_score", "weighting", "weights", "overlap", "matching", "strata", "strata_count", "smr"}
_PENALTIES = {"lasso", "penalised", "tuning"}


def unsupported(text: str) -> list[str]:
    """`text` is folded."""
    found = _UNSUPPORTED.search(text)
    return [one.kind if one.kind.lower().endswith(one.text) else f'{one.kind} ("{one.text}")' for one in found]


def refuse_the_unsupported(text: str) -> None:
    if named := unsupported(text):
        raise Unread(f"Not supported: {'; '.join(named)}. {SUPPORTED}")


def phrases_of(text: str) -> list[Phrase]:
    return _PHRASES.cover(text)


def claims(text: str) -> list[tuple[Phrase, dict[str, Any]]]:
    """What each known phrase would say by itself, whatever the words around it."""
    phrases, found = phrases_of(text), []
    for phrase in phrases:
        with suppress(Unread, ValueError):
            found.append((phrase, _fields(phrase, {one.kind for one in phrases})))
    return found


def method_of(phrases: list[Phrase], has_covariates: bool) -> AnalysisReading:
    """`has_covariates` where the sentence goes on to list them."""
    kinds = [one.kind for one in phrases]
    said, words = set(kinds), " ".join(one.text for one in phrases)
    if "none" in said and "also" in said:
        # The crude estimate is always reported.
        return AnalysisReading()
    _check_it_is_complete(said, words, has_covariates)
    parts = [contrasts_of(kinds)]
    may_be_of_treatment = said & _OF_SCORES or re.search(r"treatment(?! (?:effect|group|arm))|assigned|receive", words)
    for place, phrase in enumerate(phrases):
        if phrase.kind == "logistic" and said & _PENALTIES and "logistic" in phrase.text:
            continue
        if phrase.kind == "logistic" and may_be_of_treatment and _is_of_treatment(phrases, place):
            continue
        # Beside a score, "multivariable" is said of its model, and beside matching the strata are the matched sets.
        is_of_score = phrase.text.startswith("multi") and phrase.kind == "regression" and said & _OF_SCORES
        if (is_of_score and "cox" not in said) or (phrase.kind == "strata" and said & {"matching", "conditional"}):
            continue
        fields = _fields(phrase, said)
        if phrase.kind == "logistic" and "binary outcomes" in words:
            fields = fields | {"implied": ("model",)}
        if phrase.kind == "none" and re.search(r"curves|plot|present|shown|describ", words):
            fields = fields | {"implied": ("adjustment",)}
        parts.append(AnalysisReading.model_validate(fields))
    if "cumulative_incidence" in said and "kaplan_meier" not in said:
        parts.append(AnalysisReading(death="competing", implied=("death",)))
    names_a_model = "outcome_model" in said or re.search(r"cox|proportional|logistic", words)
    if names_a_model and not said & {*_OF_SCORES, *_PENALTIES, "none", "conditional", "large_scale"}:
        if has_covariates or "multivaria" in words:
            parts.append(AnalysisReading(adjustment="regression"))
        elif "adjusted" in said or re.search(r"covariates|confounders", words):
            parts.append(AnalysisReading(adjustment="regression", implied=("adjustment",)))
    return reduce(joined, parts)


def _check_it_is_complete(said: set[str], words: str, has_covariates: bool) -> None:
    is_of_the_outcome = "outcome" in words or "odds ratio" in words or "cox" in said
    if said & _PENALTIES and ("outcome model" in words or (is_of_the_outcome and not said & _OF_SCORES)):
        raise Unread('Only the propensity model can be penalised. Write "a LASSO propensity score".')
    if said & _PENALTIES and "odds ratio" not in words and re.search(r"logistic.* (?:outcome|logistic)", words):
        raise Unread("It is not clear which logistic model is penalised. Give each model a sentence of its own.")
    if "strata" in said and not said & {"score", "logistic_score", "strata_count", "matching", "conditional"}:
        raise Unread('It does not say what the strata are. Write "propensity score strata", or name subgroups.')
    is_only_a_score = said & _OF_SCORES == {"score"} and not said & {"logistic", "conditional"} and not has_covariates
    is_only_a_score = is_only_a_score and ("cox" in said or not said & {*_PENALTIES, "large_scale"})
    if is_only_a_score and (said & {"cox"} or re.search(r"regression(?! model)|outcome model|adjust", words)):
        raise Unread("It does not say how the propensity score is used. Choose weighting, matching or strata.")
    if "truncate" in said and "score" in said and not re.search("weight|ipt?w", words):
        raise Unread(
            "Only weights are truncated. To leave out patients with extreme scores, write that they are trimmed."
        )
    is_unnamed = "outcome_model" in said and "regression" in words and not said & {"cox", "logistic", "logistic_score"}
    if is_unnamed and not (has_covariates or said & {"adjusted", "regression", *_PENALTIES}):
        raise Unread(f"It does not say which regression. {SUPPORTED}")
    if "missing" in said and not said & {"indicator", "complete_case"} and not re.search("report|descri", words):
        raise Unread("It does not say what happens to missing values. Choose complete cases or missing indicators.")


def _is_of_treatment(phrases: list[Phrase], place: int) -> bool:
    """Whether a logistic model that stands beside a propensity score is the score's."""
    text, words = phrases[place].text, " ".join(one.text for one in phrases)
    kinds = {one.kind for one in phrases}
    is_weighted = rf"(?:weighted|matched|stratified|ipt?w) {text}|{text} (?:weighted|with|using|in|after|stratified)\b"
    if "logistic" not in text or re.search(rf"{text} (?:for|of) (?:\w+ )?outcome|outcome model", words):
        return False
    made = "estimated|fitted|fit|derived|calculated|computed|obtained|modell?ed|from|based"
    makes, scores = r"(?:estimat|deriv|calculat|comput|obtain)\w+", rf"(?:{_PS}|weights|ipt?ws?)"
    is_its = rf"{scores}(?: \S+){{0,6}} (?:{made})\b(?:(?! ; | and ).)* {text}|{_PS}(?: model)? (?::|is|\() {text}"
    if re.search(rf"{is_its}|{makes} {_PS}(?: \S+)? {text}|{text}.* {makes}(?: \S+)? {scores}", words):
        return True
    if re.search(is_weighted, words) and "cox" not in kinds:
        return False
    if kinds & {"cox", "kaplan_meier"}:
        return True
    if "logistic_score" in kinds or "odds ratio" in words:
        return False
    raise Unread(
        'The logistic model could be of treatment or of the outcome. Write "propensity scores from a logistic '
        'model", or "a logistic model of the outcome".'
    )


def contrasts_of(kinds: list[str]) -> AnalysisReading:
    named: list[Any] = list(dict.fromkeys(one for one in kinds if one in CONTRASTS))
    if len(named) == 1 and "also" in kinds and "primary" not in kinds:
        return AnalysisReading(contrasts=tuple(named), secondary=tuple(named), implied=("contrasts",))
    marks = [one for one in kinds if one in (*CONTRASTS, "primary", "also")]
    if len(named) > 1 and "primary" in marks:
        # A label stands before its contrast or after it, the same way throughout.
        place = marks.index("primary") + (-1 if marks[0] in CONTRASTS else 1)
        named.sort(key=lambda one: [one] != marks[place : place + 1])
    return AnalysisReading(contrasts=tuple(named), implied=("contrasts",) * bool(named and "primary" not in kinds))


def _fields(phrase: Phrase, said: set[str]) -> dict[str, Any]:
    text = phrase.text
    numbers = [float(one) for one in re.findall(r"\d*\.?\d+", text)]
    match phrase.kind:
        case "at_horizon":
            return {"risks_at": (length_in(text),)}
        case "ratio":
            if not said & {"matching", "variable_ratio"}:
                raise Unread(f'"{text.replace(" : ", ":")}" is a ratio of matching, and no matching is named.')
            return {"ratio": int(max(numbers)), "adjustment": "matching"}
        case "caliper":
            if not re.search("standard|sd|logit", text) and (numbers[0] < 0.1 or "propensity" in text or " ps" in text):
                raise Unread(
                    'A caliper is in standard deviations. Write "0.2 SD of the logit" or "0.2 SD of the propensity '
                    'score".'
                )
            scale = "score" if re.search(rf"(?:deviations?|sds?) (?:of|on) {_PS}", text) else None
            return {"caliper": numbers[0], "caliper_scale": scale, "adjustment": "matching"}
        case "conditional":
            sets = "matching" if "match" in text else "strata" if re.search(r"strata|ile", text) else None
            count = next((count for name, count in _QUANTILES.items() if name[:-1] in text), None)
            return {"conditional": True, "adjustment": sets, "strata": count}
        case "penalised" if "lasso" not in said:
            return _SAYS["lasso"] | {"notes": (f'"{text}" is read as LASSO, the only penalty on offer.',)}
        case "tuning":
            return {"folds": int(numbers[0]) if numbers else None}
        case "rarest":
            share = round(float(re.findall(r"(\d*\.?\d+) %", text)[-1]) / 100, 9)
            return {"generated": Generated(rarest=share), "implied": ("generated",)}
        case "splines" if listed := re.search(r"\( (.+) \)", text):
            return _SAYS["splines"] | {
                "notes": (f"Every continuous covariate gets a spline, not only: {listed[1].replace(' ,', ',')}.",)
            }
        case "strata_count":
            if not numbers and not said & {"score", "logistic_score"}:
                raise Unread(f'It does not say of what the {text} are. Write "propensity score {text}".')
            return {
                "strata": int(numbers[0]) if numbers else _QUANTILES[text.removesuffix("s") + "s"],
                "adjustment": "strata",
            }
        case "truncate":
            if not re.search(r"centile|%", text):
                raise Unread('Weights can only be truncated at percentiles, such as "the 1st and 99th percentiles".')
            if len(numbers) == 1 and numbers[0] < 50:
                raise Unread('Name both percentiles, such as "the 1st and 99th percentiles".')
            lower, upper = [0.0, *numbers][-2:]
            return {"truncate": Limits(lower=round(lower / 100, 9), upper=round(upper / 100, 9))} | _SAYS["weights"]
        case "trim":
            by: Any = "percentile" if "centile" in text else "score"
            if "%" in text and by == "score":
                raise Unread('A percentage could be a score or a percentile. Write "0.05" or "the 5th percentile".')
            lower, upper = (round(one / (100 if by == "percentile" else 1), 9) for one in numbers)
            return {"trim": Trim(lower=lower, upper=upper, by=by)} | _SAYS["score"]
    return _SAYS.get(phrase.kind, {})
