"""Reads the lists that only mapping needs. They lie beside the clinical skills, so no other command parses them."""

from functools import cache
from typing import TypeVar, cast

from vtharness.contracts import yaml_text
from vtharness.contracts.base import Contract
from vtharness.knowledge.packs import BASE_PACK, shipped_packs

C = TypeVar("C", bound=Contract)


def read_lexicon(path: str, model: type[C]) -> C:
    return cast(C, _read(path, model))


@cache
def _read(path: str, model: type[Contract]) -> Contract:
    file = shipped_packs()[BASE_PACK] / path
    return yaml_text.load(file.read_text(encoding="utf-8"), model, str(file))
