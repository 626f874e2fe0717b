"""Parses words with the grammar and gives every meaning, not the one that Earley would pick."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Self, cast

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
from vtharness.reasoners.builtin.effort import SENTENCE_STEPS, Spent, allowing, spend
from vtharness.reasoners.builtin.lexer import Word

Parts = tuple[Hashable, ...]
Action = Callable[[Parts], Hashable]

_STARTS = ["statement", "clause", "design"]
_ITEM_STEPS, _WAY_STEPS, _SETUP_STEPS = 10, 25, 1_000
_TOO_MANY = "It can be read in too many ways. Split it into a list."


@dataclass(frozen=True)
class Either:
    """An action's result when the words have several meanings."""

    meanings: tuple[Hashable, ...]


@dataclass
class Parse:
    meanings: list[Any]
    objections: list[str]


class _Words(Lexer):
    def __init__(self, kinds: Sequence[str]) -> None:
        self._kinds = kinds

    def lex(self, *_: object) -> Iterator[Token]:
        return (Token(kind, str(place)) for place, kind in enumerate(self._kinds))


class _Predictions(dict[Any, list[Rule]]):
    """By symbol, the usable rules that the next word can begin."""

    def __init__(self, kind: str, usable: frozenset[int]) -> None:
        self._kind, self._usable = kind, usable

    def __missing__(self, symbol: Any) -> list[Rule]:
        self[symbol] = [rule for rule in _begun_by(self._kind, symbol) if id(rule) in self._usable]
        return self[symbol]


class _Earley(earley.Parser):
    """Earley's time grows with the grammar, so this predicts only the rules that a sentence's words can complete."""

    ahead: list["_Predictions"]

    def reading(self, kinds: tuple[str, ...]) -> Self:
        own, usable = copy(self), _usable(frozenset(kinds))
        kinds = (*kinds, "")
        by_kind = {kind: _Predictions(kind, usable) for kind in set(kinds)}
        own.ahead = [by_kind[kind] for kind in kinds]
        own.predictions = own.ahead[0]
        return own

    def predict_and_complete(self, i: int, to_scan: Any, columns: Any, *more: Any) -> None:
        self.predictions = self.ahead[i]
        earley.Parser.predict_and_complete(self, i, to_scan, columns, *more)
        searched = sum(len(columns[item.start]) for item in columns[i] if item.is_complete)
        spend(_ITEM_STEPS * (len(columns[i]) + len(to_scan)) + searched)


@cache
def _rules() -> list[Rule]:
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    terminals = sorted(set(re.findall(r"\b[A-Z][A-Z_]+\b", re.sub("//.*", "", grammar))))
    loaded, _ = load_grammar(f"{grammar}\n%declare {' '.join(terminals)}", "grammar.lark", [], False)
    return list(loaded.compile(_STARTS, set())[1])


@cache
def _parser() -> _Earley:
    parsing = ParserConf(_rules(), {}, _STARTS)
    return _Earley(LexerConf([], re), parsing, lambda term, token: term.name == token.type, tree_class=None)


@cache
def _begun_by(kind: str, symbol: Any) -> list[Rule]:
    """No rule of the grammar is empty, so its first part decides."""
    return [rule for rule in _parser().predictions[symbol] if kind in _openers()[rule.expansion[0].name]]


@cache
def _openers() -> dict[str, set[str]]:
    return {symbol.name: {kind.name for kind in kinds} for symbol, kinds in _parser().FIRST.items()}


@cache
def _needs() -> list[tuple[Rule, set[str]]]:
    return [(rule, {part.name for part in rule.expansion}) for rule in _rules()]


@lru_cache(maxsize=2_000)
def _usable(kinds: frozenset[str]) -> frozenset[int]:
    """The ids of the rules that words of these kinds can complete."""
    usable: set[int] = set()
    known, pending = set(kinds), _needs()
    while ready := [rule for rule, parts in pending if parts <= known]:
        pending = [(rule, parts) for rule, parts in pending if not parts <= known]
        usable.update(map(id, ready))
        known |= {rule.origin.name for rule in ready}
    return frozenset(usable)


@lru_cache(maxsize=64)
def _forest(kinds: tuple[str, ...], start: str) -> SymbolNode:
    """Sentences of one shape share it, since its tokens are only places."""
    parser: earley.Parser = _parser().reading(kinds)
    return cast(SymbolNode, earley.Parser.parse(parser, _Words(kinds), start))


def parse(words: Sequence[Word], start: str, actions: dict[str, Action]) -> Parse:
    """Raises `Spent` when an allowance wider than the sentence's own runs out."""
    spend(_SETUP_STEPS)
    walk = _Walk(words, actions)
    try:
        with allowing(SENTENCE_STEPS, _TOO_MANY):
            found = walk.meanings(_forest(tuple(word.type for word in words), start))
    except UnexpectedInput:
        found = []
    except (Spent, RecursionError) as stop:
        if isinstance(stop, Spent) and stop.args != (_TOO_MANY,):
            raise
        return Parse([], [_TOO_MANY])
    return Parse([parts[0] if len(parts) == 1 else parts for parts in found], list(dict.fromkeys(walk.objections)))


class _Walk:
    """Bottom-up over the shared forest. A rule with no action hands its parts to the rule above."""

    def __init__(self, words: Sequence[Word], actions: dict[str, Action]) -> None:
        self._words, self._actions = words, actions
        self._known: dict[int, list[Parts]] = {}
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
                    spend(_WAY_STEPS)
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
