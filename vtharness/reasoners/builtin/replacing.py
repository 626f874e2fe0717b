"""Tells whether what follows a name, in brackets or after a colon, can stand in the name's place."""

from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.drafts import Clause, Mark, Misfit, Tested
from vtharness.reasoners.builtin.names import GRADES, Key, key_of, names_of

# The mark of a clause that replaces a name is "replaces:bracket:NAME" or "replaces:colon:NAME".
REPLACES = "replaces:"

_IDLE = frozenset(
    key_of(
        " ".join(GRADES)
        + """ disease failure impairment impaired insufficiency dysfunction injury damage disturbance abnormality
        acute chronic end stage established existing overt profound morbid morbidly extreme frank major poor reduced
        decreased worsening biochemical trouble 3 3a 3b 4 5"""
    )
)
# Such a name says what is measured, and not what the patient has.
_MEASURED = frozenset(
    key_of("function reserve status control enzymes transaminases tests values parameters markers counts levels risk")
)
_TREATMENT = Regex(r"(?i)(?:therapy|treatment|drug|agent|medication|inhibitor|agonist|blocker|support|mab|nib)s?$")


def replacing(name: str, is_bracket: bool) -> Mark:
    return Mark(f"{REPLACES}{'bracket' if is_bracket else 'colon'}:{name}")


def check_replaced(terms: Terminology, clause: Clause) -> None:
    """ "Hypertension (on amlodipine)" asks for hypertension too, so the name cannot be dropped."""
    names, family = names_of(terms), clause.subjects.family
    for mark in sorted(mark for mark in clause.marks if mark.startswith(REPLACES)):
        _, after, name = mark.split(":", 2)
        if family == "coded" or set(key_of(name)[-1:]) & _MEASURED:
            continue
        is_condition = bool(names.listed(name)) or names.is_codable(" ".join(_core(name)) or name)
        is_condition = is_condition or names.is_codable(name)
        if family in ("lab", "score"):
            fits = _is_a_sign(terms, clause, name) or (after == "colon" and not is_condition)
        else:
            is_acronym = name.isupper() and family != "drug"
            fits = not (is_condition or is_acronym) or (family == "drug" and bool(_TREATMENT.search(name)))
        if not fits:
            raise Misfit(f'What follows "{name}" could define it or add to it. Write "defined as", or "with".')


def _core(name: str) -> Key:
    return tuple(word for word in key_of(name) if word not in _IDLE)


def _is_a_sign(terms: Terminology, clause: Clause, name: str) -> bool:
    ranges = [pair for test in clause.of(Tested) for pair in test.ranges]
    is_fall = "fall" in clause.marks

    def defines(test: str) -> bool:
        sign = terms.signs.get(test)
        high, low = (_core(name) in map(_core, said) for said in ((sign.high, sign.low) if sign else ((), ())))
        if not ranges:
            return high and "label:finding:positive" in clause.marks
        return low if is_fall else all((high and lower) or (low and upper) for lower, upper in ranges)

    tests = [thing.concepts[0].name if thing.concepts else thing.name for thing in clause.subjects.things]
    return "not" not in clause.marks and all(map(defines, tests))
