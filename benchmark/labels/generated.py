"""Makes raw names by disturbing the terminology's, and names that must not map by qualifying them."""

import random
from collections.abc import Iterator
from typing import Any

import yaml

from benchmark.labels.cases import HERE, Case
from vtharness.knowledge.terminology import Terminology

Recipe = dict[str, Any]


def generated_cases(terminology: Terminology) -> list[Case]:
    recipes, chance = yaml.safe_load((HERE / "variants.yaml").read_text(encoding="utf-8")), random.Random(0)
    cases = (
        *_labs(terminology, recipes["lab"], chance),
        *_drugs(terminology, recipes["drug"], chance),
        *_units(terminology, recipes["unit"], chance),
    )
    return list({case.key: case for case in cases}.values())


def _disturbed(name: str, chance: random.Random) -> str:
    """One name in five gets a slip of the hand, is cut off or loses its vowels."""
    roll, words = chance.random(), name.split()
    longest = max(words, key=len)
    if len(longest) < 7 or not longest.isalpha() or roll >= 0.2:
        return name
    at = chance.randrange(2, len(longest) - 1)
    slips = (
        longest[:at] + longest[at + 1 :],
        longest[:at] + longest[at] + longest[at:],
        longest[:at] + longest[at + 1] + longest[at] + longest[at + 2 :],
        longest[:at] + chance.choice("aeiou") + longest[at + 1 :],
        longest[: max(6, len(longest) - 3)],
        longest[0] + "".join(letter for letter in longest[1:] if letter not in "aeiou"),
    )
    return name.replace(longest, chance.choice(slips))


def _styled(name: str, chance: random.Random) -> str:
    return chance.choice((name, name.upper(), name.lower(), name.title(), name.upper().replace(" ", "_")))


def _labs(terminology: Terminology, recipe: Recipe, chance: random.Random) -> Iterator[Case]:
    for key, entry in terminology.measurements.items():
        if not entry.loinc:
            continue
        for name in (key, *entry.names):
            for _ in range(3):
                is_plain = key in recipe["of_serum"] and not name.startswith(("serum", "plasma", "blood"))
                frame = chance.choice(recipe["frames"] + recipe["blood_frames"] * is_plain)
                first, _, rest = _disturbed(name, chance).partition(" ")
                text = f"{rest}, {first}" if rest and chance.random() < 0.3 else f"{first} {rest}".strip()
                unit = chance.choice((None, entry.unit, entry.unit, *entry.equals))
                yield Case("lab", _styled(frame.format(text), chance), unit, truth=(key,))
    for key in recipe["of_serum"]:
        unit = terminology.measurements[key].unit
        for frame in recipe["other_frames"]:
            if f"/{key}" not in frame and (key, frame) != ("albumin", "{}/creatinine ratio"):
                yield Case("lab", _styled(frame.format(key), chance), chance.choice((None, unit)))
        yield Case("lab", key, unit, chance.choice(recipe["other_specimens"]))
        yield Case("lab", key, chance.choice(recipe["other_units"]))
    for name in recipe["others"]:
        for frame in ("{}", chance.choice(recipe["frames"]), chance.choice(recipe["blood_frames"])):
            yield Case("lab", _styled(frame.format(name), chance))


def _drugs(terminology: Terminology, recipe: Recipe, chance: random.Random) -> Iterator[Case]:
    def written(frame: str, *names: str) -> str:
        return _styled(frame.format(*names, n=chance.choice((2.5, 5, 10, 20, 50, 100, 500))), chance)

    drugs = {key: one for key, one in terminology.drugs.items() if not (one.fluid or one.carrier or one.combination)}
    # The terminology files these drugs' combination brands under one ingredient.
    single = {key: one for key, one in drugs.items() if not any("/" in brand for brand in one.brands)}
    for key, drug in single.items():
        for name in (key, chance.choice((key, *drug.names, *drug.brands))):
            yield Case("drug", written(chance.choice(recipe["frames"]), _disturbed(name, chance)), truth=(key,))
    plain = [key for key in single if " " not in key and key != "insulin"]
    for _ in range(150):
        pair = chance.sample(plain, 2)
        yield Case("drug", written(chance.choice(recipe["pair_frames"]), *pair), truth=tuple(sorted(pair)))
    for key in chance.sample(plain, 300):
        yield Case("drug", written(chance.choice(recipe["other_frames"]), key))
    for name in recipe["others"]:
        for frame in ("{}", *chance.sample(recipe["frames"], 2)):
            yield Case("drug", written(frame, name))


def _units(terminology: Terminology, recipe: Recipe, chance: random.Random) -> Iterator[Case]:
    for key in terminology.units:
        for _ in range(12):
            parts = key.replace("/", " / ").replace("^", " ^ ").split()
            choices = recipe["words"] | recipe["signs"]
            text = "".join(chance.choice(choices.get(part, [part])) for part in parts)
            yield Case("unit", chance.choice(recipe["frames"]).format(text), truth=(key,))
        yield Case("unit", chance.choice(recipe["other_frames"]).format(key))
    for name in recipe["others"]:
        yield Case("unit", name)
        yield Case("unit", name.upper())
