"""Rewrites everyday turns of phrase into words that the reader knows, by `idioms.yaml`."""

import re
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any, Literal

import yaml

from vtharness.preparation.vocabulary import NUMBER, QUOTED, RULE, SUBJECTS, VERB, VERBS

Stage = Literal["manner", "meaning"]

_VOCABULARY = {"NUMBER": NUMBER, "QUOTED": QUOTED, "RULE": RULE, "VERB": VERB, "STAY": SUBJECTS["encounters"]}


@cache
def idioms(stage: Stage) -> list[tuple[re.Pattern[str], str]]:
    listed = _listed()
    parts = _VOCABULARY | {verb.upper(): words for verb, words in VERBS.items()} | listed["parts"]
    grouped = {name: f"(?:{words})" for name, words in parts.items()}
    return [
        (re.compile(Template(pattern).safe_substitute(grouped)), idiom["plain"])
        for idiom in listed[stage]
        for pattern in idiom["for"]
    ]


@cache
def _listed() -> Any:
    return yaml.safe_load((files(__package__) / "idioms.yaml").read_bytes())


def rewritten(text: str, stage: Stage) -> str:
    for pattern, plain in idioms(stage):
        text = " ".join(pattern.sub(plain, text).split()).lstrip(",;:.! ").rstrip(", ")
    return text
