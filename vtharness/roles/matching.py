"""How a name in the source stands to a search, and which names are like one that matched nothing."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Literal

from vtharness.contracts.grounding import CARRIER, Search
from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import has_words, is_same_name, words_of

Group = Literal["matched", "brand_only", "passed_over"]

_VOLUME = Regex(r"(?i)(?<![\w.])\d[\d.,]* ?(?:ml|l)\b")
_SIMILAR = 6


def group_of(name: str, search: Search) -> Group | None:
    """`brand_only` holds all that count only after an answer."""
    if any(is_same_name(name, exact) for exact in search.exact):
        return "matched"
    bare = name.removesuffix(CARRIER)
    group = "matched" if any(is_same_name(bare, exact) for exact in search.exact) else _by_words(bare, search)
    return "brand_only" if group == "matched" and search.carriers and bare != name else group


def is_a_carrier(name: str, search: Search) -> bool:
    """Of a name that counts only after an answer: whether that is its only fault."""
    return search.carriers and name.endswith(CARRIER) and group_of(name.removesuffix(CARRIER), search) != "brand_only"


def _by_words(name: str, search: Search) -> Group | None:
    met = [wanted for wanted in (*search.names, *search.brands) if has_words(name, wanted)]
    if not met:
        return None
    if any(has_words(name, word) for word in search.not_words):
        return "passed_over"
    if not search.fluids or set(met) - set(search.fluids.names):
        return "matched" if set(met) & set(search.names) else "brand_only"
    rest = f" {' '.join(words_of(_VOLUME.sub(' ', name)))} "
    for wanted in sorted(met, key=len, reverse=True):
        rest = rest.replace(f" {' '.join(words_of(wanted))} ", " ")
    if any(has_words(rest, word) for word in search.fluids.not_words):
        return "passed_over"
    is_plain = set(rest.split()) <= {word for one in search.fluids.plain_words for word in words_of(one)}
    return "matched" if is_plain and set(met) & set(search.names) else "brand_only"


def similar(wanted: Sequence[str], rows: Mapping[str, int]) -> list[str]:
    """The likeliest of the source's names, given with their rows."""
    scores = {name: max((_likeness(name, one) for one in wanted), default=0) for name in rows}
    return sorted((name for name in rows if scores[name]), key=lambda name: (-scores[name], -rows[name], name))[
        :_SIMILAR
    ]


def _likeness(name: str, wanted: str) -> float:
    """Above zero for its initials, or for a word that begins alike or is nearly the same."""
    own, others = words_of(name.removesuffix(CARRIER)), [word for word in words_of(wanted) if word[1:]]
    if others[1:] and "".join(word[0] for word in others) in own:
        return 1 / len(own)
    pairs = [(a, b) for a in own for b in others if min(len(a), len(b)) > 3 and a[0] == b[0]]
    ratios = [(SequenceMatcher(None, a, b).ratio(), a[:5] == b[:5] or b.startswith(a)) for a, b in pairs]
    return sum(ratio for ratio, begins_alike in ratios if begins_alike or ratio >= 0.8) / max(len(others), 1)
