"""A score that the skills define, as a rule."""

from vtharness.contracts import rules
from vtharness.contracts.concepts import Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.time import BEFORE, Window
from vtharness.knowledge.facts import ScoreItem
from vtharness.knowledge.organs import of_organs
from vtharness.knowledge.terminology import Terminology, codes_of


def score(terms: Terminology, name: str, window: Window = BEFORE) -> rules.Score:
    """`window` is where its diagnoses or results count."""
    if terms.scores[name].organs:
        return of_organs(terms, name, window)
    items = terms.scores[name].items
    groups: dict[str, list[rules.Points]] = {}
    for key, item in items.items():
        milder = items.get(item.displaces or "")
        if item.displaces and (not milder or milder.displaces or milder.points >= item.points):
            raise InputError(
                f'In the score "{name}", "{key}" must displace an item that has fewer points and no other.'
            )
        points = rules.Points(points=item.points, rule=_rule(terms, key, item, window))
        groups.setdefault(item.displaces or key, []).append(points)
    return rules.Score(name=name, groups=tuple(map(tuple, groups.values())))


def _rule(terms: Terminology, key: str, item: ScoreItem, window: Window) -> rules.Truth:
    if item.sex:
        return rules.Sex(sex=item.sex)
    if item.age:
        return rules.Compare(value=rules.Age(), test=(rules.Range(lower=rules.Limit(value=item.age, inclusive=True)),))
    if unknown := [name for name in item.conditions if not terms.suggested_codes(name)]:
        raise InputError(f'A score in the skills counts "{unknown[0]}", which is not under `conditions`.')
    concepts = [Concept(domain="diagnosis", name=name, codes=terms.suggested_codes(name)) for name in item.conditions]
    concepts += [Concept(domain="diagnosis", name=key, codes=codes_of(item.codes))] if item.codes else []
    return rules.Exists(events=rules.Events(concepts=tuple(concepts), window=window))
