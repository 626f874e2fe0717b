"""Names, texts and patterns, written so that Spark reads in them what DuckDB does."""

import re

from vtharness.contracts.errors import InputError

# What DuckDB trims. Spark would trim only the first.
_SPACES = " \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
_CLASSES = {
    name.lower(): name
    for name in "Alnum Alpha ASCII Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit".split()
}
_PIECE = re.compile(
    r"(?P<set>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\])|\\Q.*?(?:\\E|\Z)|\\.|(?P<flags>\(\?[-imsU]+[:)])|\(\?P<\w+>|.",
    re.DOTALL,
)
_IN_A_SET = re.compile(r"\[:(?P<negated>\^?)(?P<name>\w+):\]|\\.|[\[\]&]", re.DOTALL)
_WORD_EDGE = r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))"
_RESPELLED = {r"\s": r"[\t\n\f\r ]", r"\S": r"[^\t\n\f\r ]", r"\v": r"\x0B"}


def name(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"


def literal(text: str) -> str:
    """`${` is broken up too, or Spark would put a setting or an environment variable in its place."""
    text = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{")
    return "'" + "".join(one if one.isprintable() or one > "\uffff" else f"\\u{ord(one):04x}" for one in text) + "'"


def trimmed(text: str, characters: str = "", side: str = "") -> str:
    return f"TRIM({side or 'BOTH'} {characters or literal(_SPACES)} FROM {text})"


def lower(text: str) -> str:
    """DuckDB maps each letter alone, to one letter."""
    return f"LOWER(REPLACE(REPLACE({text}, 'İ', 'i'), 'Σ', 'σ'))"


def upper(text: str) -> str:
    return f"UPPER(REPLACE({text}, 'ß', 'ẞ'))"


def java_pattern(pattern: str, options: str = "") -> str:
    """An RE2 pattern, with DuckDB's option letters, for Java."""
    if unknown := set(options) - set("cilsg"):
        raise InputError(f"The regular expression option {min(unknown)} is not supported on Spark.")
    flags = "du" + "i" * (options.rfind("i") > options.rfind("c")) + "s" * ("s" in options)
    if "l" in options:
        return f"(?{flags}){re.escape(pattern)}"
    pieces: list[str] = []
    is_multiline = False
    for piece in _PIECE.finditer(pattern):
        text = piece[0]
        if piece["flags"]:
            if "U" in text or re.search("m.*:|-.*m", text):
                raise InputError(f"The regular expression flags {text} are not supported on Spark.")
            is_multiline |= "m" in text
        elif piece["set"]:
            text = f"[{_IN_A_SET.sub(_in_a_set, text[1:-1])}]"
        elif text.startswith("(?P<"):
            text = "("
        elif text == "$" and not is_multiline:
            text = r"\z"
        elif text == "{" and not re.match(r"\d+(,\d*)?\}", pattern[piece.end() :]):
            text = text if pieces[-1:] in ([r"\p"], [r"\P"], [r"\x"]) else r"\{"
        else:
            text = {r"\b": _WORD_EDGE, r"\B": f"(?!{_WORD_EDGE})"}.get(text) or _RESPELLED.get(text, text)
        pieces.append(text)
    return f"(?{flags}){''.join(pieces)}"


def _in_a_set(piece: re.Match[str]) -> str:
    if piece["name"] == "word":
        return r"\W" if piece["negated"] else r"\w"
    if piece["name"] in _CLASSES:
        return f"\\{'P' if piece['negated'] else 'p'}{{{_CLASSES[piece['name']]}}}"
    return f"\\{piece[0]}" if len(piece[0]) == 1 else _RESPELLED.get(piece[0], piece[0])


def java_replacement(pattern: str, replacement: str, options: str) -> tuple[str, str]:
    """Spark replaces every match, so the first alone is found as the one that only plain text precedes."""
    found, kept, shift = java_pattern(pattern, options), "", 0
    if "g" not in options:
        found, kept, shift = rf"\A([\s\S]*?)({found})", "$1", 2

    def piece(written: re.Match[str]) -> str:
        # A digit is escaped, or it would lengthen the number of a group before it.
        return f"${int(written[1]) + shift}" if written[1] else f"\\{written[0][-1]}"

    return found, kept + re.sub(r"\\(\d)|\\\\|[$\d]", piece, replacement)
