"""The built-in reading of a request in words. It takes one only if every word is accounted for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vtharness.contracts.preparing import GOAL, Asked, Unclear, Unread, Wish
from vtharness.knowledge.naming import Namer
from vtharness.preparation.idioms import plainly
from vtharness.preparation.layout import PARTS, Layout
from vtharness.preparation.phrases import OBJECTS, VERBS, Clause, Reader, part_of

_VERB, _OBJECT = "|".join(VERBS.values()), "|".join(OBJECTS.values())
_POLITE = re.compile(
    r"^(?:(?:please|hi|hello|ok|okay),? )*(?:(?:can|could|would|will) you|i(?: would|'d) like (?:you )?to"
    r"|(?:i|we) (?:want|need) (?:you )?to|let'?s|go ahead and)\b"
)
_ADVICE = re.compile(
    r"\b(?:should|recommend\w*|suggest\w*|advi[sc]\w*|how|what|whether|why|worth|wonder\w*|think\w*|consider\w*|opinion"
    r"|preview|dry[- ]run|hypothetical\w*|tell me|show me|let me know|explain)\b|\?"
    r"|(?:^|[.;] |\b(?:just|only|then|and|please) )(?:describe|report|count|check|list|review|show|find)\b"
    r"|(?:^|[.;] )(?:is|are|does|did|which|would|will|shall|may|might|can|could"
    r"|do (?:i|we|you|the(?! (?:\w+ )?cleaning)|any))\b"
)
_OF_ADVICE = frozenset(
    """about advice advise affected am anything at before best better can change changed check consider contain contains
    could count describe did do does doing dry-run exist explain find first go good got happen happens has how i i'm
    idea if know let like list look lose lost many may might much necessary need needed needs or preparation preview
    recommend recommendation recommendations recommended report review rule safe sense shall should show step steps
    suggest suggestions tell think use was way were what what's whether why will wise wondering worth would wrong you
    your""".split()
)
_HANDS_OFF = (
    r"(?:but )?(?:(?:do not|don't) (?:change|apply|modify|touch)|without (?:changing|applying)) (?:anything|it)"
    r"(?: yet)?"
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nothing|neither|nor|without|except|unless|but|avoid|stop|undo|cannot)\b|\w+n't|\bdont\b"
)
_BETWEEN = re.compile(
    r"[;?!] ?|\.(?: |$)|,? (?:and )?(?:then|after that|afterwards|next|finally|lastly)\b,?|^(?:then|next|finally)\b,?"
    rf"|(?:,? and|,| as well as| plus) (?=(?:also )?(?:(?:{_VERB})\b(?! (?:them )?as inferred)"
    rf"|(?:the |any |all |their |missing )*(?:{_OBJECT})\b(?!,| and| ?\+)))"
)
_FAULTS = ("impossible", "sentinels", "backwards")
_ACTIONS: dict[tuple[str | None, str | None], str] = {
    **{(verb, "duplicates"): "drop duplicates" for verb in ("drop", "dedupe", "merge", "ready", None)},
    ("dedupe", None): "drop duplicates",
    **{(verb, thing): f"{verb} impossible" for verb in ("drop", "blank") for thing in _FAULTS},
    **{(None, thing): "blank impossible" for thing in _FAULTS},
    **{(verb, "same day"): "merge same day" for verb in ("merge", "dedupe", None)},
    **{(verb, "units"): "map units" for verb in ("map", "convert", "ready", None)},
    **{(verb, thing): "map names" for verb in ("map", "ready", None) for thing in ("names", "class")},
    **{("infer", thing): "infer" for thing in ("names", "class", None)},
    **{(verb, thing): GOAL for verb in ("ready", None) for thing in (GOAL, None)},
}
# What each kind of step may be told, and under which field a column that plays a part goes.
_TAKES: dict[str, tuple[set[str], dict[str, str]]] = {
    "drop duplicates": ({"key", "keep", "time"}, {"time": "time"}),
    "map names": ({"column", "names"}, {"label": "column", "class": "column"}),
    "map units": ({"column"}, {"unit": "column", "label": "label"}),
    "infer": ({"column"}, {"label": "column", "class": "column", "patient": "patient"}),
    "merge same day": (
        {"rule", "classes", "touching"},
        {"id": "id", "encounter": "id", "patient": "patient", "time": "start", "end": "end", "class": "label"},
    ),
    **dict.fromkeys(
        ("drop impossible", "blank impossible"),
        ({"column", "limits", "sentinels"}, {"label": "label", "unit": "unit"}),
    ),
}
_TAKES[GOAL] = _TAKES["merge same day"]


def is_advice(request: str) -> bool:
    plain = _plain(request, [])
    polite = _POLITE.match(plain)
    rest = plain[polite.end() :].strip().removesuffix("?") if polite else plain
    rest = re.sub(r"(?<=[,.;] )(?:can|could) you ([^?]+)\?$", r"\1", rest)
    return bool(_ADVICE.search(rest) or re.search(_HANDS_OFF, rest))


def read(request: str, layout: Layout, namer: Namer) -> Asked:
    quoted: list[str] = []
    text, advice = _POLITE.sub("", _plain(request, quoted)).strip(), is_advice(request)
    for number, one in enumerate(quoted):
        if one.casefold() in layout.columns or any(one.casefold() in names for names in layout.columns.values()):
            text = re.sub(rf"(?<!» to )«{number}»(?! to «)", one.casefold().replace("\\", r"\\"), text)
    text = re.sub(_HANDS_OFF, "", text)
    text = plainly(text)
    if negation := _NEGATION.search(text):
        raise Unclear(
            f'The request has "{negation[0]}" in it, so nothing is done. Say only what is to be done, or take a step '
            "out with --remove."
        )
    reader = Reader(layout, namer, quoted, _OF_ADVICE if advice else frozenset())
    clauses = [found for part in _BETWEEN.split(text) if (found := reader.read(part.strip())) != Clause()]
    if not clauses and not advice:
        raise Unread("The request names nothing to do.")
    clauses = clauses or [Clause()]
    wishes = []
    for place, clause in enumerate(clauses):
        if clause.thing == "same day" and "rule" in clause.given and not clause.verb:
            clause.verb = "merge"
        if not place and len(clauses) > 1 and clause == Clause(tables=clause.tables, subjects=clause.subjects):
            # As in "in labs, drop duplicates", it only says where.
            continue
        if place and clause.thing and not clause.verb:
            clause.verb = clauses[place - 1].verb
        action = _action(clause, advice)
        near = [*reversed(clauses[:place]), *clauses[place + 1 :]]
        wishes += [_wish(clause, action, table, layout) for table in _tables(clause, action, near, layout, advice)]
    return Asked(wishes=tuple(wishes), is_advice=advice)


def _plain(request: str, quoted: list[str]) -> str:
    def kept(found: re.Match[str]) -> str:
        quoted.append(next(one for one in found.groups() if one is not None))
        return f"«{len(quoted) - 1}»"

    text = request.translate(str.maketrans("“”«»‘’", '""""\'\''))
    return " ".join(re.sub(r"\"([^\"]*)\"|`([^`]*)`|(?<!\w)'([^']*)'(?!\w)", kept, text).casefold().split())


def _action(clause: Clause, advice: bool) -> str:
    thing, given = clause.thing, clause.given
    if advice and clause.is_of_missing:
        clause.verb = "infer"
    if not thing and (given.keys() & {"limits", "sentinels"}):
        thing = "impossible"
    elif not thing and clause.verb in ("convert", "map") and clause.to:
        thing = "units"
    elif not thing and clause.verb == "map" and "column" in given:
        thing = "names"
    if (clause.verb or advice) and (action := _ACTIONS.get((clause.verb, thing))):
        return action
    if thing in _FAULTS:
        raise Unclear('Are those rows to be dropped, or only the cells blanked? Say "drop" or "blank".')
    raise Unread(
        "It is not clear what is to be done. The steps are: map names, map units, infer missing labels or classes, "
        "merge same-day encounters, drop duplicates, and drop or blank impossible values."
    )


def _named(clause: Clause, layout: Layout) -> list[str]:
    """A word such as "lab" beside a table's name only describes that table."""
    found = list(clause.tables)
    for subject in clause.subjects:
        tables = layout.tables_of(subject)
        if set(tables) & set(clause.tables) or (clause.tables and not tables):
            continue
        if len(tables) != 1:
            raise Unclear(f"Which table holds the {subject}: {', '.join(tables or list(layout.columns)[:30])}?")
        found += tables
    return list(dict.fromkeys(found))


def _tables(clause: Clause, action: str, near: Sequence[Clause], layout: Layout, advice: bool) -> list[str]:
    if named := _named(clause, layout):
        if len(named) > 1 and not clause.is_list:
            raise Unclear(f"One part of the request names both {' and '.join(named)}. Which table is to change?")
        return named
    kind = "encounter" if action == "merge same day" or clause.thing == "class" else None
    kind = "measurement" if action == "map units" or clause.of or (action, clause.thing) == ("infer", "names") else kind
    columns = [*clause.given.get("key", ()), *filter(None, [clause.given.get("column")])]

    def fits(table: str) -> bool:
        has_columns = all(one in layout.columns[table] or part_of(one) for one in columns)
        return has_columns and (not kind or layout.kind(table) in (kind, None))

    for other in () if clause.is_of_all else near:
        if (named := _named(other, layout)) and all(map(fits, named)):
            return named
    tables = [table for table in layout.columns if fits(table) and (not kind or layout.kind(table) == kind)]
    if len(tables) == 1:
        return tables
    known = [table for table in tables if layout.kind(table) in ("measurement", "encounter", "drug")]
    if (advice or clause.is_of_all) and known:
        return known
    raise Unclear(f"Which table is meant: {', '.join((tables or list(layout.columns))[:30])}?")


def _wish(clause: Clause, action: str, table: str, layout: Layout) -> Wish:
    given: dict[str, Any] = dict(clause.given)
    if action == "drop duplicates" and given.get("rule") in ("first", "last"):
        given["keep"] = given.pop("rule")
    fields, parts = _TAKES[action]
    unfit = [*(given.keys() - fields), *(clause.parts.keys() - parts.keys() - set(PARTS))]
    unfit += [one for one in (clause.of, clause.to) if one and not re.search("units|impossible", action)]
    if unfit:
        raise Unread(f'The request\'s {min(unfit)} has no meaning for "{action}".')

    def column(word: str) -> str:
        part = None if word in layout.columns[table] else part_of(word)
        return layout.needed(table, part) if part and part != "id" else layout.column(table, word)

    given |= {key: column(given[key]) for key in given.keys() & {"column", "time"}}
    given |= {"key": [column(one) for one in given["key"]]} if "key" in given else {}
    given |= {parts[part]: name for part, name in clause.parts.items() if part in parts}
    told = {part: layout.column(table, name) for part, name in clause.parts.items() if part in PARTS}
    layout = replace(layout, told={(table, part): name for part, name in told.items()})
    if clause.thing == "backwards":
        given |= {"column": layout.needed(table, "end"), "not_before": layout.needed(table, "time")}
    only = "exact" if clause.is_exact else clause.thing if clause.thing in ("sentinels", "class") else None
    return Wish.model_validate(
        {"step": action, "table": table, "given": given, "parts": told, "of": clause.of, "to": clause.to, "only": only}
    )
