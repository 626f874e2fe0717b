"""Rewrites a regular expression from DuckDB's dialect (RE2) into PostgreSQL's, or refuses where they would differ."""

import re
from itertools import combinations

from vtharness.contracts.errors import InputError

_TOKEN = re.compile(
    r"""\\x[0-9a-fA-F]{2}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?P?<\w+>|\(\?:?|[*+?]\??|\{\d+,?\d*\}\??|.""",
    re.DOTALL,
)
_CLASSES = {r"\d": "0-9", r"\s": r" \t\n\f\r", r"\w": "0-9A-Za-z_"}
_OUTSIDE_BRACKETS = {
    **{name: f"[{members}]" for name, members in _CLASSES.items()},
    **{name.upper(): f"[^{members}]" for name, members in _CLASSES.items()},
    **{r"\b": r"\y", r"\B": r"\Y", r"\A": "^", r"\z": "$", ".": r"[^\n]", "{": r"\{"},
}


def pattern_for(pattern: str, takes_text: bool) -> str:
    """With `takes_text` it matters which of several matches is found: RE2 takes the first, PostgreSQL the longest."""
    tokens = _TOKEN.findall(pattern)
    if takes_text and (any(re.fullmatch(r"[*+?{].*\?", token) for token in tokens) or not _choices_agree(tokens)):
        raise _refused(pattern, "a lazy repeat, or alternatives of which more than one can match")
    return "".join(_token(token, pattern) for token in tokens)


def _token(token: str, pattern: str) -> str:
    if token in _OUTSIDE_BRACKETS:
        return _OUTSIDE_BRACKETS[token]
    if token == "(?":
        raise _refused(pattern, "a flag other than a leading (?i)")
    if token.startswith("(?") and token.endswith(">"):
        return "("

    def escape(found: re.Match[str]) -> str:
        if found[0] in _CLASSES:
            return _CLASSES[found[0]]
        if found[1]:
            return rf"\u00{found[1]}"
        if found[0][1].isalnum() and found[0][1] not in "tnrfv":
            raise _refused(pattern, found[0])
        return found[0]

    return re.sub(r"\\x([0-9a-fA-F]{2})|\\.", escape, token)


def _choices_agree(tokens: list[str]) -> bool:
    """Whether all alternatives are plain words, of which none begins a later one."""
    groups: list[list[str]] = [[""]]
    closed = []
    for token in tokens:
        if token.startswith("("):
            groups[-1][-1] += "("
            groups.append([""])
        elif token == ")" and len(groups) > 1:
            closed.append(groups.pop())
        elif token == "|":
            groups[-1].append("")
        else:
            groups[-1][-1] += token
    return not any(
        later.lower().startswith(earlier.lower()) or re.search(r"(?<!\\)[.*+?{(\[]|\\\w", earlier + later)
        for choices in closed + groups
        for earlier, later in combinations(choices, 2)
    )


def _refused(pattern: str, what: str) -> InputError:
    return InputError(f"The pattern {pattern} in a skill has {what}, which PostgreSQL reads otherwise. Reword it.")
