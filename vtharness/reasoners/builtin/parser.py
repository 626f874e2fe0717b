"""Parses words with the grammar and gives every meaning, not the one that Earley would pick."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from lark import Token, UnexpectedInput
from lark.common import LexerConf, ParserConf
from lark.grammar import Rule
from lark.lexer import Lexer
from lark.load_grammar import load_grammar
from lark.parsers import earley
from lark.parsers.earley_forest import SymbolNode, TokenNode
from pydantic import ValidationError

from vtharness.contracts.base import first_problem
from vtharness.reasoners.builtin.drafts import Misfit
from vtharness.reasoners.builtin.lexer import Word

Parts = tuple[Hashable, ...]
Action = Callable[[Parts], Hashable]

_STARTS = ["statement", "clause", "design", "outcome", "follow_up"]
_MOST_STEPS = 200_000


@dataclass(frozen=True)
class Either:
    """An action's result when the words have several meanings."""

    meanings: tuple[Hashable, ...]


@dataclass
class Parse:
    meanings: list[Any]
    objections: list[str]


class _Words(Lexer):
    def __init__(self, words: Sequence[Word]) -> None:
        self._words = words

    def lex(self, *_: object) -> Iterator[Token]:
        return (Token(word.type, str(place)) for place, word in enumerate(self._words))


@cache
def _rules() -> list[Rule]:
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    terminals = sorted(set(re.findall(r"\b[A-Z][A-Z_]+\b", re.sub("//.*", "", grammar))))
    loaded, _ = load_grammar(f"{grammar}\n%declare {' '.join(terminals)}", "grammar.lark", [], False)
    return list(loaded.compile(_STARTS, set())[1])


@cache
def _needs() -> list[tuple[Rule, set[str]]]:
    return [(rule, {part.name for part in rule.expansion}) for rule in _rules()]


@lru_cache(maxsize=512)
def _parser(start: str, types: frozenset[str]) -> earley.Parser | None:
    """Earley's time grows with the grammar, so each sentence gets only the rules that its words can complete."""
    kept: list[Rule] = []
    known, pending = set(types), _needs()
    while ready := [rule for rule, parts in pending if parts <= known]:
        pending = [(rule, parts) for rule, parts in pending if not parts <= known]
        kept += ready
        known |= {rule.origin.name for rule in ready}
    if start not in known:
        return None
    lexing = LexerConf([], re)
    return earley.Parser(
        lexing, ParserConf(kept, {}, [start]), lambda term, token: term.name == token.type, tree_class=None
    )


def parse(words: Sequence[Word], start: str, actions: dict[str, Action]) -> Parse:
    parser = _parser(start, frozenset(word.type for word in words))
    walk = _Walk(words, actions)
    try:
        found = walk.meanings(parser.parse(_Words(words), start)) if parser else []
    except UnexpectedInput:
        found = []
    except (_TooManySteps, RecursionError):
        return Parse([], ["It can be read in too many ways. Split it into a list."])
    return Parse([parts[0] if len(parts) == 1 else parts for parts in found], list(dict.fromkeys(walk.objections)))


class _TooManySteps(Exception):
    pass


class _Walk:
    """Bottom-up over the shared forest. A rule with no action hands its parts to the rule above."""

    def __init__(self, words: Sequence[Word], actions: dict[str, Action]) -> None:
        self._words, self._actions = words, actions
        self._known: dict[int, list[Parts]] = {}
        self._steps = 0
        self.objections: list[str] = []

    def meanings(self, node: Any) -> list[Parts]:
        if node is None:
            return [()]
        if isinstance(node, TokenNode):
            return [(self._words[int(node.token)],)]
        if id(node) not in self._known:
            self._known[id(node)] = []
            self._known[id(node)] = list(dict.fromkeys(self._derivations(node)))
        return self._known[id(node)]

    def _derivations(self, node: SymbolNode) -> Iterator[Parts]:
        for way in node:
            rights = self.meanings(way.right)
            for left in self.meanings(way.left) if rights else ():
                for right in rights:
                    self._steps += 1
                    if self._steps > _MOST_STEPS:
                        raise _TooManySteps
                    action = None if node.is_intermediate else self._actions.get(way.rule.alias or way.rule.origin.name)
                    yield from self._apply(action, left + right) if action else [left + right]

    def _apply(self, action: Action, parts: Parts) -> list[Parts]:
        try:
            result = action(parts)
        except Misfit as misfit:
            self.objections += misfit.args
            return []
        except ValidationError as error:
            self.objections.append(first_problem(error).capitalize() + ".")
            return []
        meanings = result.meanings if isinstance(result, Either) else (result,)
        return [meaning if isinstance(meaning, tuple) else (meaning,) for meaning in meanings]


def actions_of(*modules: object) -> dict[str, Action]:
    """The modules' `on_RULE` functions, by rule."""
    return {name[3:]: action for module in modules for name, action in vars(module).items() if name.startswith("on_")}


def word(parts: Parts, *types: str) -> Word | None:
    return next((part for part in parts if isinstance(part, Word) and part.type in types), None)


def values(parts: Parts, kind: str) -> list[Any]:
    return [part.value for part in parts if isinstance(part, Word) and part.type == kind]
