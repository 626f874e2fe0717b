"""A request as a whole: whether it asks for advice, what is only background, and which of its parts belong together."""

import re
from dataclasses import fields, replace

from rapidfuzz.distance import OSA

from vtharness.contracts.preparing import Unclear, Unread
from vtharness.knowledge.naming import Namer
from vtharness.preparation.clause import Clause, Said
from vtharness.preparation.idioms import rewritten
from vtharness.preparation.layout import Layout
from vtharness.preparation.phrases import Reader
from vtharness.preparation.vocabulary import FILLERS, KEY_WORDS, OBJECTS, RULE, SUBJECTS, VERB, any_of

_OBJECT, _SUBJECT = "|".join(OBJECTS.values()), "|".join(SUBJECTS.values())
_ADVICE = re.compile(
    r"(?:^|[.;:,] |\b(?:i|we|you|or) )should\b|\bshould (?:i|we|you)\b|\b(?:count|number|list) of\b"
    r"|^flag (?:any|the) (?:prob|iss)|\b(?:recommend\w*|suggest\w*|advi[sc]\w*|how|what|whether|why|worth"
    r"|wonder\w*|think\w*|consider\w*"
    r"|opinion|preview|dry[- ]run|hypothetical\w*|tell me|show me|let me (?:know|see)|explain|curious|thoughts|maybe"
    r"|not sure|(?:want|need) to (?:know|see)|see if"
    r"|give me an? (?:\w+ )?(?:count|summary|idea|sense|report|overview|rundown))\b|\?"
    r"|(?:^|[.;:] |\b(?:just|only|then|and) )(?:describe|report|count|check|list|review|show|find|audit|assess"
    r"|summari[sz]e|simulate|inspect|(?:(?:have|take) a )?look)\b"
    r"|(?:^|[.;] )(?:is|are|does|did|which|would|will|shall|may|might|can|could|any(?= dup| imp)|do (?:i|we|you|any)"
    r"|do the(?! (?:\w+ )*(?:clean|prep)))\b"
)
_HANDS_OFF = re.compile(
    r"(?:but )?(?:(?:(?:do not|don't) (?:actually )?(?:change|apply|modify|touch|save|commit|do|run)|without"
    r" (?:actually )?(?:changing|applying|saving|touching|doing)) (?:anything(?! else)|it|the data)|no changes"
    r"|change nothing|(?:do not|don't) (?:apply|save|commit)(?= yet|$|[,.;]))(?: yet)?"
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nothing|neither|nor|without|except|unless|but|avoid|stop|undo|cannot)\b|\w+n't|\bdont\b"
)
_BACKGROUND = re.compile(
    r",? \b(?:because|since (?=i |we |they |it )|so (?:that )?(?:i|we) can|before (?:i|we))\b[^,.;:!?]*"
    r"|(?:^|(?<=[.;] ))(?:before (?:i|we)|(?:i|we) (?:want|need|plan|have) to"
    r"|(?:i|we) (?:am|are) (?:(?:runn|do|study|work|build|writ|try|prepar|go|plann|start)ing|about to))"
    r" [^,.;:!?]*(?=[,.;:] )"
)
_A_STORY = re.compile(r"(?:the|our|my|we|i|there|every|each|an?|some|\w+ (?:is|are|was|were|has|have))\b")
_MAY_LIMIT = (
    rf"\d(?!\d*[- ]day)|«|\b(?:only|just|keep\w*|leave|other|rest|alone|fine|ok|real|valid|legit\w*"
    r"|intend\w*|deliberate\w*|purpose|genuine|stay|correct"
    rf"|{RULE}|{VERB})\b"
)
_BETWEEN = re.compile(
    r"([;?!] ?|:(?: |$)|\.(?: |$)|,? (?:and )?(?:then|after that|afterwards|next|finally|lastly|followed by)\b,?"
    r"|^(?:then|next|finally|after that|afterwards)\b,?"
    rf"|(?:,? and|,|,? so| as well as| plus| \+) (?=(?:also |just |so )?"
    rf"(?:(?:get|make|{VERB})\b(?! (?:them )?as inferred)"
    rf"|(?:the |any |all |their |missing |mixed )*(?:{_OBJECT})\b(?!,| and| ?\+)))"
    r"|, (?=(?:they|it|there|we|some) (?:is|are|have|has)\b))"
)


def is_advice(request: str) -> bool:
    text = rewritten(_plain(request, []), "manner")
    return bool(_ADVICE.search(text) or _HANDS_OFF.search(text))


def said(request: str, layout: Layout, namer: Namer, is_lenient: bool) -> Said:
    quoted: list[str] = []
    background: list[str] = []
    names = {*layout.columns, *(name for own in layout.columns.values() for name in own)}
    text = re.sub(
        r"[a-z]{6,}", lambda word: word[0] if word[0] in names else _respelt(word[0]), _plain(request, quoted)
    )
    for number, one in enumerate(quoted):
        if one.casefold() in names:
            text = re.sub(rf"(?<!» to )«{number}»(?! to «)", one.casefold().replace("\\", r"\\"), text)

    def passed_over(found: re.Match[str]) -> str:
        words = found[0].strip(", ")
        if _may_limit(words, layout, namer) or re.search(rf"\b(?:some|{_OBJECT})\b", words):
            return re.sub(r"^,? (?:because|since)", ".", found[0])
        background.append(words)
        return "" if found.start() else _places(words, layout)

    text = rewritten(_BACKGROUND.sub(passed_over, _HANDS_OFF.sub("", rewritten(text, "manner"))), "meaning")
    if not is_lenient and (negation := _NEGATION.search(text)):
        raise Unclear(
            f'The request has "{negation[0]}" in it, so nothing is done. Say only what is to be done, or take a step '
            "out with --remove."
        )
    return Said(text, quoted, background)


def _may_limit(words: str, layout: Layout, namer: Namer) -> bool:
    """A remark that names a column, a test, a number or a step may say which rows are meant."""
    columns = any_of({name for own in layout.columns.values() for name in own} - FILLERS)
    is_of_a_test = any(namer.measurement(one).basis == "curated" for one in words.split() if one[3:])
    return bool(is_of_a_test or re.search(rf"{_MAY_LIMIT}|\b(?:{columns})\b", words) or _NEGATION.search(words))


def _places(words: str, layout: Layout) -> str:
    """What follows a remark may call its table "them"."""
    return " and ".join(dict.fromkeys(re.findall(rf"\b(?:{any_of(layout.columns)}|{_SUBJECT})\b", words)))


def without_preamble(said: Said, reader: Reader, layout: Layout, namer: Namer) -> Said:
    """A first sentence that tells a story is background, if the order after it is whole without it."""
    story, *rest = re.split(r"[.;:] ", said.text, maxsplit=1)
    if not rest or not _A_STORY.match(story) or _may_limit(story, layout, namer):
        return said
    try:
        reader.read(story)
    except Unread:
        order = reader.read(_BETWEEN.split(rest[0])[0])
        if order.verb and (order.names_a_fault or order.places):
            text = rest[0] if order.places else f"{_places(story, layout)}: {rest[0]}"
            return Said(text, said.quoted, [story, *said.background])
    return said


def clauses(text: str, reader: Reader) -> list[Clause]:
    """One for each step. "The labs have duplicates. Remove them." is one."""
    found: list[Clause] = []
    first, *rest = _BETWEEN.split(text)
    for mark, part in zip(["", *rest[::2]], [first, *rest[1::2]], strict=True):
        clause = reader.read(re.sub(r"^ ?(?:then|next|finally|after that|afterwards)\b", "", part).strip())
        if clause.is_only_a_place and not (clause.places or clause.is_of_all or clause.is_of_tests):
            continue
        if found and _is_one(found[-1], clause, mark):
            # "Them" is all that was described.
            for earlier in found[:-1] if not clause.names_a_fault else ():
                earlier.verb = earlier.verb or (clause.verb if not earlier.is_only_a_place else None)
            found[-1] = _joined(found[-1], clause)
            continue
        # A sentence of its own may as well say what is to stay.
        goes_on = found and not re.fullmatch(r"[.;:?!] ?", mark)
        if goes_on and clause.names_a_fault and not (clause.verb or clause.is_statement or "rule" in clause.given):
            clause.verb, clause.is_statement = found[-1].verb, found[-1].is_statement
        if found and found[-1].thing and not (found[-1].verb or found[-1].is_statement) and mark.strip() == "and":
            # As in "names and units standardised".
            found[-1].verb = clause.verb
        if found and _is_goal(found[-1]) and clause.places <= found[-1].places and not re.search("[a-z]", mark):
            raise Unclear('Is it all the usual cleaning, or only the steps that follow? Join them with "and then".')
        if found and _may_narrow(found[-1], clause):
            raise Unclear("Is each step for the test or column of the one before it? Name it, or the table, in each.")
        found.append(clause)
    return found


def _may_narrow(first: Clause, second: Clause) -> bool:
    """As in "convert glucose to mg/dL, then drop values above 500", which is hardly meant for every test."""
    if second.places or second.of or "column" in second.given:
        return False
    is_of_its_test = first.of and (second.to or "limits" in second.given)
    return bool(is_of_its_test or ("column" in first.given and second.given.keys() & {"limits", "sentinels"}))


def _is_goal(clause: Clause) -> bool:
    return clause.verb == "ready" and not clause.names_a_fault


def _is_one(first: Clause, second: Clause, mark: str) -> bool:
    """`mark` is what stands between them."""
    if first.verb and second.verb and re.search("[a-z]", mark):
        return False
    if first.places and not second.places <= first.places:
        return False
    if _is_goal(first):
        return mark.startswith(":") or _is_goal(second) or not (second.verb or second.names_a_fault)
    things = {first.thing, second.thing or ("duplicates" if second.verb == "dedupe" else None)} - {None}
    shared = first.given.keys() & second.given.keys()
    if len(things) > 1 or (first.of and second.of and first.of != second.of):
        return False
    if any(first.given[key] != second.given[key] for key in shared) or (first.to and second.to):
        return False
    if not first.verb:
        # An order that is whole by itself is not narrowed by an example before it.
        is_whole = second.places or (second.thing == "impossible" and not first.thing and first.given)
        return not (second.verb and second.thing and is_whole and (first.of or first.given))
    if not second.verb:
        return not second.names_a_fault or (
            second.is_statement and bool(second.thing) and not second.of and not second.given
        )
    is_finer = first.verb in ("ready", second.verb) or {first.verb, second.verb} in (
        {"map", "convert"},
        {"drop", "dedupe"},
    )
    return is_finer and not second.names_a_fault


def _joined(first: Clause, second: Clause) -> Clause:
    whole = Clause(**{one.name: getattr(second, one.name) or getattr(first, one.name) for one in fields(Clause)})
    return replace(
        whole,
        tables=first.tables or second.tables,
        subjects=first.subjects or second.subjects,
        given=first.given | second.given,
        parts=first.parts | second.parts,
        is_statement=whole.is_statement and not whole.verb,
    )


def _plain(request: str, quoted: list[str]) -> str:
    def kept(found: re.Match[str]) -> str:
        quoted.append(next(one for one in found.groups() if one is not None))
        return f"«{len(quoted) - 1}»"

    text = request.translate(str.maketrans("“”«»‘’", '""""\'\''))
    text = re.sub(r"\"([^\"]*)\"|`([^`]*)`|(?<!\w)'([^']*)'(?!\w)", kept, text)
    return " ".join(re.sub(r"(?<![.;:,])\s*\n\s*(?=[-*•] )", "; ", text).casefold().split())


def _respelt(word: str) -> str:
    """Another ending is another form of the word, and no slip."""
    near = [one for one in KEY_WORDS if OSA.distance(word, one) <= 1]
    return near[0] if near and all(word[: len(one) - 1] != one[:-1] for one in near) else word
