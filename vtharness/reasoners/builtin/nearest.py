"""For a criterion that cannot be read: the words at fault, and the nearest wordings to try in its place."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, takewhile

from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import sentences
from vtharness.knowledge.terminology import words_of
from vtharness.reasoners.builtin.context import Undecided
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.lexer import Word, normalised
from vtharness.reasoners.builtin.names import GRADES, names_of
from vtharness.reasoners.builtin.naming import with_names
from vtharness.reasoners.builtin.tidying import with_pressures

EXAMPLES = 'A list after "such as" or "e.g." gives examples, and leaves the others open. List all that count.'

_LONGEST = 600
_EQUALS = Regex(r"(?<![<>=≤≥/!] )(?<![<>=≤≥/!])(?<!or )=(?![<>=]) ?(?=\.?\d)")
_LOST_POWER = Regex(r"(?<=\d)( ?[x×*] ?10) ?(3|6|9|12)(?= ?/)")
_NAME_AND_TEST = Regex(r"([^():]+) \(([^()]*[<>][^()]*)\)([^()]*)")
_NOW = Regex(r"(?i)\b(?:active|current|ongoing) ")
_ADMITTED_FOR = Regex(
    r"(?i)\b(hospitali[sz](?:ation|ed)|(?<!icu )(?<!care )(?<!unit )admission) (?:for|due to) (?![<>=\d]|at |more|less)"
)
_NEW = Regex(r"(?i)^(?:an? )?(?:newly diagnosed|incident|new[- ]onset|first(?! (?:ever|time|degree|line|\d))) ")
_BARE_COUNT = Regex(
    r"(?i)(?:[2-9]|two|three|four) (?:\w+ )?(?:diagnoses|fills|prescriptions|dispensings|doses|admissions|visits)\b"
)
_REQUIRING = r"(?i) (?:requiring|leading to) (?:hospitali[sz]ation|hospital admission)"
_BELOW = "<=?|below|under|(?:less|lower) than|at most"
_EXAMPLES = r"(?:such as|e\.g\.?|eg\b|for example|including(?: but not limited to)?|like)"
# "Up to and including", "but not including" and "including the day of" bound a window.
_NO_TIME = r"(?![ ,:]+(?:on |at )?(?:the |that )?(?:same )?(?:day|date|time zero|index|baseline|cohort entry)\b)"
_EXAMPLE_LIST = Regex(
    rf"(?i)\({_EXAMPLES}{_NO_TIME}[^()]*\)"
    rf"|(?<! and)(?<! not),? {_EXAMPLES}{_NO_TIME}[ ,:][^()]*?(?= (?:in|within|during) the | before |$)"
)
_IN_EXAMPLES = ("WORD", "TERM", "COMMA", "OR", "AND", "SLASH", "RPAR", "MARK", "OF", "COLON", "SEMICOLON")
_WHY = {
    _ADMITTED_FOR: "The reason for an admission could be its primary diagnosis, or any of its diagnoses.",
    _EQUALS: 'A bare "=" is often a "≥" or "≤" that was lost in copying. Say which comparison is meant.',
    _LOST_POWER: 'In a unit such as "x 109/L", a power seems to have been lost in copying. Write "x 10^9/L".',
    Regex(r"(?i)\bfamily (?:or personal )?history"): (
        "Family history is about relatives, whom the patient's own diagnoses do not show. Give the codes that record "
        'it, as in "ICD-10 Z80 before time zero".'
    ),
    Regex(rf"(?i)(?:pressure|BP)\)?(?: of| is)? ?(?:{_BELOW}) ?\d+ ?/ ?\d"): (
        "Two pressures below their limits could mean both or either."
    ),
    Regex(r"(?i)\b(?:such as|e\.g|for example|etc)\b"): EXAMPLES,
    Regex(r"(?i)\bnot (?:be )?exclu[ds]"): (
        "It says who is not excluded, which is an exception to some other criterion. Write it into that one, with "
        '"unless".'
    ),
    Regex(rf"(?i)\b(?:{'|'.join(sorted(GRADES))})\b"): (
        "It grades a condition, which a diagnosis code alone does not. Define the grade by a test or by codes, or "
        "drop it."
    ),
}
# Without one of these, a sentence is about something else, and no longer near.
_ESSENTIAL = Regex(
    r"(?i)\b(?:no|not|non|never|without|unless|except|absence|free|negative|family|relatives?|mother|father|parents?"
    r"|allerg\w*|hypersens\w*|intoleran\w*|contraindicat\w*|risk|plan\w*|scheduled|will)\b"
)
_OPENS_A_TAIL = ("WHO", "COMMA", "WITH", "IN", "FOR", "OR", "AND", "ON", "BY", "TO", "OF", "AT", "DEFINED", "SEMICOLON")
_OPENS_A_PHRASE = (*_OPENS_A_TAIL, "WITHOUT", "BUT", "AFTER", "BEFORE", "FROM", "CMP", "FOLLOWED", "EXCEPT")
_MOST_CUTS = 6


def why(text: str) -> str | None:
    """The well-known faults, which deserve better words than the grammar's."""
    return next((said for pattern, said in _WHY.items() if pattern.search(text[:_LONGEST])), None)


def _lexed(text: str, language: Language) -> list[Word]:
    return with_names(language.criterion_words(text), names_of(language.terminology), ())


def _is_unknown(word: Word, has_codes: bool) -> bool:
    """Beside codes, any words may make the name."""
    if word.type != "WORD" or word.value:
        return word.type in ("STOP", "KEPT", "EQUALS") or (word.type == "INCLUDING" and not has_codes)
    return not has_codes or word.text.lower() in GRADES


def _unknown_spans(text: str, language: Language) -> list[tuple[int, int]]:
    words = _lexed(text, language)
    has_codes = any(word.type == "CODES" for word in words)
    spans: list[tuple[int, int]] = []
    for earlier, word in zip((None, *words), words, strict=False):
        if _is_unknown(word, has_codes):
            spans.append((spans.pop()[0] if earlier and _is_unknown(earlier, has_codes) else word.start, word.end))
    return spans


def marked(text: str, language: Language) -> str | None:
    text = normalised(text[:_LONGEST]) + " ..." * (len(text) > _LONGEST)
    spans = [one.span() for one in _LOST_POWER.finditer(text)] or _unknown_spans(text, language)
    for start, end in reversed(spans):
        text = f"{text[:start]}[[{text[start:end]}]]{text[end:]}"
    return text if spans else None


def how_far(text: str, language: Language, read: Callable[[str], object]) -> list[str]:
    """A line on the longest opening that `read` takes alone, if there is one."""
    text = normalised(text) if len(text) <= _LONGEST and "\n" not in text else ""
    words = language.criterion_words(text)
    cuts = [
        later.start - len(later.article and re.split(r"\s", text[: later.start].rstrip())[-1] + " ")
        for word, later in pairwise(words)
        if later.start > word.start
        and (later.type in _OPENS_A_PHRASE or word.type == "RPAR")
        and word.type not in _OPENS_A_PHRASE
        and text.count("(", 0, later.start) == text.count(")", 0, later.start)
    ]
    for cut in cuts[::-1][:_MOST_CUTS]:
        try:
            read(text[:cut])
        except Unread:
            continue
        except Undecided:
            pass
        return [f'"{text[:cut].strip()}" is read alone, and "{text[cut:].strip(" ,.;")}" does not fit after it.']
    return []


def rewordings(text: str, language: Language) -> list[str]:
    """The least changed first. Most will not be readable either."""
    if "\n" in text or len(text) > _LONGEST:
        return []
    text = normalised(text).rstrip(" .;,")
    found = _repaired(text)
    if _EQUALS.search(text):
        return found
    shorter = found[0] if len(found) == 1 else text
    found += _with_only_examples(shorter)
    for step in (_first_sentence, _without_examples, _without_qualifiers, _without_brackets, _without_tail):
        attempt = " ".join(step(shorter, language).split()).replace(" ,", ",").strip(" .;,:")
        if _ESSENTIAL.findall(attempt) == _ESSENTIAL.findall(shorter) or step in (_first_sentence, _without_brackets):
            shorter = attempt
            found.append(shorter)
    return [one for one in dict.fromkeys(found) if one and one != text]


def _repaired(text: str) -> list[str]:
    if len(_EQUALS.findall(text)) == 1:
        return [_EQUALS.sub(f"{sign} ", text) for sign in (">=", "<=")]
    if _LOST_POWER.search(text):
        return [_LOST_POWER.sub(r"\1^\2", text)]
    if with_pressures(text, "or", _BELOW) != text:
        return [with_pressures(text, link, _BELOW) for link in ("and", "or")]
    if bracket := _NAME_AND_TEST.fullmatch(text):
        return [bracket.expand(r"\1 with \2\3"), bracket.expand(r"\1, defined as \2\3")]
    if _ADMITTED_FOR.search(text):
        return [_ADMITTED_FOR.sub(rf"\1 with a {kind}diagnosis of ", text) for kind in ("primary ", "")]
    if _BARE_COUNT.match(text):
        return [f"{bound} {text[0].lower()}{text[1:]}" for bound in ("at least", "exactly")]
    if _NEW.search(text):
        return [_NEW.sub("first-ever ", text)]
    if re.search(_REQUIRING, text):
        return [re.sub(_REQUIRING, said, text) for said in (" during a hospital admission", " with same-day admission")]
    if _NOW.search(text) and re.search(r"\d", text):
        return [_NOW.sub("", text)]
    if " and " in text and not re.search(r"\b(?:or|both|between)\b", text):
        return [text.replace(" and ", " or "), re.sub(r"\S+ and ", r"both \g<0>", text, count=1)]
    if re.search("[,;] ", text) and not re.search(r"\b(?:or|and)\b|[()]", text):
        return [re.sub("[,;] ", f" {link} ", text) for link in ("or", "and")]
    return []


def _with_only_examples(text: str) -> list[str]:
    """ "History of anticoagulants such as warfarin" as "history of warfarin"."""
    found = re.fullmatch(
        rf"(?i)((?:.*\b(?:of|with|prior|previous) )?)[^(),]+?[ ,(]+{_EXAMPLES}[ ,:]+([^()]+?)(?:,? etc\.?)?(\)[^()]*)?",
        text,
    )
    if not found or _ESSENTIAL.search(text[found.end(1) : found.start(2)]):
        return []
    return [found[1] + re.sub(r",(?: or| and)? | and ", " or ", found[2]) + (found[3] or ")")[1:]]


def _first_sentence(text: str, _: Language) -> str:
    return (sentences(text) or [""])[0]


def _without_examples(text: str, _: Language) -> str:
    return _EXAMPLE_LIST.sub("", text)


def illustrated(text: str, language: Language) -> tuple[str, str]:
    """The text without its one list of examples, and the name with them. Empty if there is no plain list."""
    found = list(_EXAMPLE_LIST.finditer(text)) if len(text) <= _LONGEST and "\n" not in text else []
    before = _lexed(text[: found[0].start()], language) if len(found) == 1 else []
    listed = _lexed(found[0][0], language)[2:] if before else []
    if not before or any(word.type not in _IN_EXAMPLES and word.text != "etc" for word in listed):
        return text, ""
    name = list(takewhile(lambda word: word.type in ("WORD", "TERM") or word.value == "drug", reversed(before)))
    said = " ".join(word.text for word in reversed(name))
    return _without_examples(text, language), said and f"{said} {found[0][0].strip(' ,.;')}"


def _without_qualifiers(text: str, language: Language) -> str:
    """The unknown words that stand just before a known condition, drug or test."""
    words = _lexed(text, language)
    has_codes = any(word.type == "CODES" for word in words)
    for place in reversed(range(1, len(words))):
        if not _is_unknown(words[place], has_codes) and words[place].type in ("WORD", "TERM", "SEX", "ADULT"):
            start = _qualified_from(words, place, has_codes)
            text = text[: words[start].start] + text[words[place].start :] if start < place else text
    return text


def _qualified_from(words: Sequence[Word], place: int, has_codes: bool) -> int:
    start = place
    while start and _is_unknown(words[start - 1], has_codes) and words[start - 1].text[0].isalpha():
        start -= 1
        # "Moderate to severe" goes as a whole.
        if start > 1 and words[start - 1].type in ("TO", "OR") and words[start - 2].text.lower() in GRADES:
            start -= 1
    return start


def _without_brackets(text: str, language: Language) -> str:
    return re.sub(r"\([^()]*\)", lambda one: "" if _unknown_spans(one[0], language) else one[0], text)


def _without_tail(text: str, language: Language) -> str:
    words = _lexed(text, language)
    has_codes = any(word.type == "CODES" for word in words)
    end = next((place for place, word in enumerate(words) if _is_unknown(word, has_codes)), 0)
    while end and (words[end - 1].type in _OPENS_A_TAIL or words[end - 1].value == "plain"):
        end -= 1
    return text[: words[end - 1].end] if end else text


def with_codes(text: str, name: str, codes: str) -> str | None:
    """The words with the codes after the name that lacked them. None if their place is not plain."""
    text, name = (_EXAMPLE_LIST.sub("", one).strip() for one in (text, name))
    found = list(re.finditer(rf"(?i)\b{re.escape(name)}\b", text))
    if len(found) == 1:
        return f"{text[: found[0].end()]} ({codes}){text[found[0].end() :]}"
    # At the end, they would be those of whatever is named last.
    is_one_name = not found and ", " not in name and not re.search(r"(?i)\b(?:or|and|with)\b|[,;/\n]", text)
    return f"{text.rstrip('.')} ({codes})" if is_one_name else None


def has_examples(name: str) -> bool:
    return bool(_EXAMPLE_LIST.search(name))


def change(text: str, rewording: str) -> str:
    """For the read-back: the words that were read, and those that were dropped."""
    before = normalised(text).split()
    edits = SequenceMatcher(None, list(map(words_of, before)), list(map(words_of, rewording.split())), False)
    kept = set(words_of(rewording))
    lost = [" ".join(before[start:end]) for kind, start, end, _, _ in edits.get_opcodes() if kind != "equal"]
    # "First" is not dropped from "first-ever".
    lost = [one for one in lost if not words_of(one) or not kept >= {*words_of(one)} or len(words_of(one)) > 1]
    dropped = ", ".join(f'"{one.strip(" .,;")}"' for one in lost if one.strip(" .,;"))
    return f'By an answer it is read as "{rewording}"{f", without {dropped}" * bool(dropped)}.'
