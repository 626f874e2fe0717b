"""The grammar as plain rules. Lark is slow to expand grammar.lark, so `make grammar` keeps the result beside it."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from lark.load_grammar import load_grammar

_STARTS = ["statement", "clause", "design"]
EXPANDED = "grammar_expanded.txt"


@dataclass(frozen=True, eq=False)
class Production:
    """What Lark's Earley parser needs of a rule. Its symbols are plain names, which compare far faster than Lark's."""

    origin: str
    expansion: tuple[str, ...]
    action: str


@cache
def productions() -> list[Production]:
    lines = files(__package__).joinpath(EXPANDED).read_text(encoding="utf-8").splitlines()[1:]
    return [Production(origin, tuple(parts), action) for origin, _, *parts, _, action in map(str.split, lines)]


def expanded() -> str:
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    terminals = sorted(set(re.findall(r"\b[A-Z][A-Z_]+\b", re.sub("//.*", "", grammar))))
    loaded, _ = load_grammar(f"{grammar}\n%declare {' '.join(terminals)}", "grammar.lark", [], False)
    return "# Written from grammar.lark by `make grammar`. Do not edit.\n" + "".join(
        f"{rule.origin.name} : {' '.join(part.name for part in rule.expansion)} -> {rule.alias or rule.origin.name}\n"
        for rule in loaded.compile(_STARTS, set())[1]
    )


if __name__ == "__main__":
    Path(__file__).with_name(EXPANDED).write_text(expanded(), encoding="utf-8", newline="\n")
