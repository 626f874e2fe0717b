"""Compares a read-back with the Leaf corpus's logical form of the same criterion.

The two share no code. Each is reduced to the same few features by its own patterns, and every feature that differs is
a disagreement for someone to look into: the corpus has slips of its own, so a disagreement is not yet a misread.
"""

import re

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_OPERATORS = {"GT": [">"], "GTEQ": [">="], "LT": ["<"], "LTEQ": ["<="], "BETWEEN": [">=", "<="], "EQ": ["="]}
_COMPARISONS = {"above": ">", "at least": ">=", "below": "<", "at most": "<="}
_NAMED = re.compile(r'\b(?:cond|proc|drug|lab|vital|obs|clin_score|measurement|org|social_habit)\("((?:[^"\\]|\\.)+)"')
# What a form can say that no rule can. A reading of such a form has probably dropped it.
_BEYOND_RULES = re.compile(
    r"\b(?:severity|duration|seq|caused_by|contraindication|indication|risk|possible|found_by|allergy|family_member"
    r"|stable|change|except|lang|FUTURE)\b"
)


def disagreements(form: str, readback: str) -> list[str]:
    """The names of the features on which the two differ."""
    rule = readback.partition("\n")[0]
    bare = re.sub(r"\((?:ICD|SNOMED|CPT|LOINC|RxNorm)[^()]*\)", "", rule)
    theirs, ours = _of_form(form), _of_rule(bare)
    # A default window is stated as one, and is a disagreement only if the form has a time of its own.
    is_default = "default is" in readback and "temporality" not in form
    differing = [name for name in ours if ours[name] != theirs[name] and not (is_default and name in ("time", "past"))]
    differing += ["entities"] * any(not _is_named(name, readback) for name in _entities(form))
    differing += ["units"] * any(not _has_unit(unit, rule) for unit in re.findall(r'\bunit\("([^"]+)"', form))
    return differing + ["qualifier"] * bool(_BEYOND_RULES.search(form))


def _of_form(form: str) -> dict[str, object]:
    timed = "".join(_arguments(form, "temporality"))
    tested = "".join(_arguments(form, "num_filter"))
    lengths = re.findall(r"temporal_unit\((\w+)\)", timed)
    return {
        "numbers": _values(tested) | ({18.0} if "adult(" in form and not tested else set()),
        "comparators": {sign for name in re.findall(r"op\((\w+)\)", tested) for sign in _OPERATORS.get(name, [name])}
        | ({">="} if "adult(" in form else set()),
        "negation": "neg(" in form,
        "time": (_values(timed) or ({1.0} if lengths else set()), {unit.lower() for unit in lengths}),
        "past": bool(re.search(r"\bPAST\b", timed) or lengths),
        "age": bool(re.search(r"\b(?:age|adult)\(", form)),
        "sex": _one_sex(set(re.findall(r"\b(female|male)\(", form))),
        "logic": _joins_by_or(form),
    }


def _of_rule(rule: str) -> dict[str, object]:
    tests = re.findall(rf"\b({'|'.join(_COMPARISONS)}) (-?[\d.]*\d)", rule)
    lengths = re.findall(r"(\d+) (minute|hour|day|week|month|year)s? (?:before|after)", rule)
    return {
        "numbers": {float(number) for _, number in tests},
        "comparators": {_COMPARISONS[words] for words, _ in tests},
        "negation": "NOT [" in rule,
        "time": ({float(number) for number, _ in lengths}, {unit for _, unit in lengths}),
        "past": "up to time zero" in rule,
        "age": "age at time zero" in rule,
        "sex": _one_sex(set(re.findall(r"sex is (\w+)", rule))),
        "logic": bool(re.search(r" OR |(?<!,)(?<!ending on) or ", rule)),
    }


def _arguments(form: str, function: str) -> list[str]:
    found = []
    for call in re.finditer(rf"\b{function}\(", form):
        depth, end = 1, call.end()
        while depth and end < len(form):
            depth += (form[end] == "(") - (form[end] == ")")
            end += 1
        found.append(form[call.end() : end])
    return found


def _values(arguments: str) -> set[float]:
    written = [re.sub(r"[ ,]", "", one).lower() for one in re.findall(r'val\("([^"]+)"', arguments)]
    return {float(one) for one in written if re.fullmatch(r"-?\d*\.?\d+", one)} | {
        float(_NUMBER_WORDS.index(one)) for one in written if one in _NUMBER_WORDS
    }


def _one_sex(sexes: set[str]) -> set[str]:
    return sexes if len(sexes) == 1 else set()


def _joins_by_or(form: str) -> bool:
    """A union of men and women is no choice."""
    return any(re.sub(r"\b(?:fe)?male\(\)|\W", "", members) for members in _arguments(form, "union"))


def _entities(form: str) -> list[str]:
    """Without the other names that `equiv` gives to an entity."""
    for aliases in _arguments(form, "equiv"):
        form = form.replace(aliases, ")") if "num_filter" not in aliases else form
    return _NAMED.findall(form)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]+", re.sub(r"(?<=\w)[ao]e", "e", text.lower())) if len(word) > 1}


def _is_named(name: str, readback: str) -> bool:
    return _stems(name) - {"of", "the"} <= _stems(readback)


def _has_unit(unit: str, rule: str) -> bool:
    return re.sub("[μµ]", "u", unit.lower().replace(" ", "").replace("²", "2")) in rule.lower().replace(" ", "")
