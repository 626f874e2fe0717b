"""Parses words with the grammar and gives every meaning, not the one that Earley would pick."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, cast

from lark import Token
from lark.common import LexerConf, ParserConf
from lark.parsers import earley
from lark.parsers.earley_common import Item
from lark.parsers.earley_forest import SymbolNode, TokenNode
from pydantic import ValidationError

from vtharness.contracts.base import first_problem
from vtharness.reasoners.builtin.drafts import Misfit
from vtharness.reasoners.builtin.effort import SENTENCE_STEPS, Spent, allowing, spend
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.productions import Production, productions

Parts = tuple[Hashable, ...]
Action = Callable[[Parts], Hashable]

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


class _Words:
    def __init__(self, kinds: Sequence[str]) -> None:
        self._kinds = kinds

    def lex(self, *_: object) -> Iterator[Token]:
        return (Token(kind, str(place)) for place, kind in enumerate(self._kinds))


class _Predictions:
    """For one place in a sentence: by symbol, the usable rules that the next word can begin, each rule only once."""

    def __init__(self, kind: str, usable: frozenset[Production]) -> None:
        self._kind, self._left = kind, set(usable)
        self._asked: set[str] = set()

    def __getitem__(self, symbol: str) -> list[Production]:
        if symbol in self._asked:
            return []
        rules = [rule for rule in _begun_by(self._kind, symbol) if rule in self._left]
        self._left.difference_update(rules)
        self._asked.update((symbol, *(rule.origin for rule in rules)))
        return rules


class _Earley(earley.Parser):
    """Earley's time grows with the grammar, so this predicts only the rules that a sentence's words can complete."""

    _parse: Any
    predictions: Any
    TERMINALS: Any
    NON_TERMINALS: Any

    def __init__(self, kinds: tuple[str, ...]) -> None:
        # It is given no rules, since Lark would spend longer on analysing them than on a whole protocol.
        super().__init__(LexerConf([], re), ParserConf([], {}, []), lambda kind, token: kind == token.type)
        self.TERMINALS, self.NON_TERMINALS = _terminals(), _by_origin()
        usable = _usable(frozenset(kinds))
        self._kinds, self._ahead = kinds, [_Predictions(kind, usable) for kind in (*kinds, "")]

    def forest(self, start: str) -> SymbolNode:
        columns: list[Any] = [self.Set()]
        to_scan: Any = self.Set()
        for rule in self._ahead[0][start]:
            (to_scan if rule.expansion[0] in self.TERMINALS else columns[0]).add(Item(rule, 0, 0))
        self._parse(_Words(self._kinds), columns, to_scan)
        for item in columns[-1]:
            if item.s == start and not item.start:
                return cast(SymbolNode, item.node)
        raise _Stuck

    def predict_and_complete(self, i: int, to_scan: Any, columns: Any, *more: Any) -> None:
        self.predictions = self._ahead[i]
        earley.Parser.predict_and_complete(self, i, to_scan, columns, *more)
        searched = sum(len(columns[item.start]) for item in columns[i] if item.is_complete)
        spend(_ITEM_STEPS * (len(columns[i]) + len(to_scan)) + searched)
        if i < len(self._kinds) and not any(item.expect == self._kinds[i] for item in to_scan):
            raise _Stuck


class _Stuck(Exception):
    """No rule takes the next word, or the sentence ends too soon."""


@cache
def _by_origin() -> dict[str, list[Production]]:
    found: dict[str, list[Production]] = {}
    for rule in productions():
        found.setdefault(rule.origin, []).append(rule)
    return found


@cache
def _terminals() -> set[str]:
    return {part for rule in productions() for part in rule.expansion} - _by_origin().keys()


@cache
def _predicted(symbol: str) -> list[Production]:
    """Its rules, those of their first parts, and so on. No rule of the grammar is empty."""
    symbols = [symbol]
    for one in symbols:
        symbols += [first for first in _firsts(one) if first not in symbols]
    return [rule for one in symbols for rule in _by_origin()[one]]


@cache
def _firsts(symbol: str) -> list[str]:
    firsts = dict.fromkeys(rule.expansion[0] for rule in _by_origin()[symbol])
    return [first for first in firsts if first in _by_origin()]


@cache
def _begun_by(kind: str, symbol: str) -> list[Production]:
    opened = _opened_by(kind)
    return [rule for rule in _predicted(symbol) if rule.expansion[0] in opened] if symbol in opened else []


@cache
def _opened_by(kind: str) -> set[str]:
    """The symbols that can begin with a word of this kind."""
    found, new = set(), {kind}
    while new:
        found |= new
        new = {rule.origin for part in new for rule in _using()[part] if rule.expansion[0] == part} - found
    return found


@cache
def _using() -> defaultdict[str, list[Production]]:
    found = defaultdict(list)
    for rule in productions():
        for part in set(rule.expansion):
            found[part].append(rule)
    return found


@lru_cache(maxsize=2_000)
def _usable(kinds: frozenset[str]) -> frozenset[Production]:
    """The rules that words of these kinds can complete."""
    usable: set[Production] = set()
    known, new = set(), set(kinds)
    while new:
        known |= new
        ready = [rule for part in new for rule in _using()[part] if known.issuperset(rule.expansion)]
        usable.update(ready)
        new = {rule.origin for rule in ready} - known
    return frozenset(usable)


@lru_cache(maxsize=64)
def _forest(kinds: tuple[str, ...], start: str) -> SymbolNode:
    """Sentences of one shape share it, since its tokens are only places."""
    return _Earley(kinds).forest(start)


def parse(words: Sequence[Word], start: str, actions: dict[str, Action]) -> Parse:
    """Raises `Spent` when an allowance wider than the sentence's own runs out."""
    spend(_SETUP_STEPS)
    walk = _Walk(words, actions)
    try:
        with allowing(SENTENCE_STEPS, _TOO_MANY):
            found = walk.meanings(_forest(tuple(word.type for word in words), start))
    except _Stuck:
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
                    action = None if node.is_intermediate else self._actions.get(way.rule.action)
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
