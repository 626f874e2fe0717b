"""What a model may reply. The forms are flat and have no nulls, which keeps them within the APIs' schema limits."""

import json
from functools import cache
from typing import Annotated, Any, Literal, Union

from pydantic import Field, create_model

from vtharness.contracts.base import Contract
from vtharness.contracts.bindings import Caveat, Kind
from vtharness.contracts.concepts import Domain, System
from vtharness.contracts.preparation import SameDayRule
from vtharness.contracts.preparing import Action
from vtharness.contracts.rules import Record
from vtharness.contracts.time import Anchor, Clock, TimeUnit

Stated = Literal[Record, "not stated"]
Operator = Literal["<", "<=", ">", ">=", "="]


def about(description: str, default: Any = ...) -> Any:
    return Field(default=default, description=description)


class Ask(Contract):
    action: Literal["ask"]
    question: str = Field(min_length=1, max_length=1_000, description="what is unclear, and why it matters")
    options: tuple[Annotated[str, Field(min_length=1, max_length=300)], ...] = Field(default=(), max_length=6)


class LookUp(Contract):
    tool: Literal["find_tables", "describe_table", "frequent_values", "test_join"]
    table: str = ""
    column: str = about("for frequent_values and test_join", "")
    containing: str = about("words to look for, in find_tables and frequent_values", "")
    other_table: str = about("for test_join", "")
    other_column: str = ""


class LookUps(Contract):
    action: Literal["look_up"]
    look_ups: tuple[LookUp, ...] = Field(min_length=1, max_length=4, description="at most 4")


class Proposed(Contract):
    action: Literal["propose"]


# The outline


class Piece(Contract):
    part: Literal[
        "title", "arm", "time_zero", "inclusion", "exclusion", "outcome", "follow_up", "analysis", "variant",
        "background",
    ]  # fmt: skip
    lines: tuple[int, ...] = Field(min_length=1)
    quote: str = about("only to take a part of one line: those exact words", "")


class OutlineForm(Proposed):
    passages: tuple[Piece, ...]


# Readings


class Code(Contract):
    system: System
    code: str
    through: str = about("the end of a range of ICD codes", "")


class Thing(Contract):
    domain: Domain
    name: str
    quote: str = about("the exact words of the passage that name it")
    codes: tuple[Code, ...] = Field(default=(), max_length=200)


class Span(Contract):
    amount: int = 0
    unit: Literal[TimeUnit, "none"] = "none"


class Edge(Span):
    at: Literal[Anchor, "open"] = "open"
    inclusive: bool = False


class Window(Contract):
    kind: Literal["stated", "not stated", "no direction"] = "not stated"
    start: Edge = Edge()
    end: Edge = Edge()
    stay: Literal["none", "during hospital", "outside hospital", "also hospital", "during icu", "outside icu"] = "none"


class Limit(Contract):
    op: Operator
    value: float
    unit: str = about('as written; "ULN" for a multiple of the upper limit of normal', "")


class Qualifier(Contract):
    kind: Literal[
        "route", "finding", "admission_type", "dose", "each_dose", "daily_dose", "lasting", "current_use",
        "other_study_drug",
    ]  # fmt: skip
    quote: str = about("the exact words that say so")
    labels: tuple[str, ...] = about("for route, finding and admission_type: any of these", ())
    limits: tuple[Limit, ...] = about("for a dose and lasting: all must hold", ())


class Test(Contract):
    id: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    kind: Literal[
        "exists", "count", "any_result", "all_results", "most_recent", "first", "lowest", "highest", "mean",
        "rise", "fall", "age", "female", "male", "in_encounter", "observed_before", "observed_after", "unrecordable",
        "score", "stay_length", "stay_so_far", "whole_stay",
    ]  # fmt: skip
    things: tuple[Thing, ...] = Field(default=(), max_length=60)
    record: Stated = "not stated"
    window: Window = Window()
    limits: tuple[Limit, ...] = ()
    limits_join: Literal["and", "or"] = "and"
    count_of: Literal["not stated", "days", "moments"] = "not stated"
    span: Span = Span()
    qualifiers: tuple[Qualifier, ...] = ()
    score: str = ""


class Reading(Proposed):
    left_out: tuple[str, ...] = about("exact words that bear on the meaning and that this form cannot hold", ())


class Reworded(Contract):
    action: Literal["reword"]
    words: str = Field(min_length=1, max_length=4_000)
    left_out: tuple[str, ...] = ()


class CriterionForm(Reading):
    tests: tuple[Test, ...] = Field(min_length=1, max_length=40)
    logic: str = Field(max_length=1_000)
    if_unknown: Literal["not stated", "pass", "fail"] = "not stated"
    if_unknown_quote: str = about("the exact words that say so", "")


class Arm(Contract):
    name: str
    things: tuple[Thing, ...] = Field(min_length=1)
    record: Stated = "not stated"
    qualifiers: tuple[Qualifier, ...] = about("only a route, a dose or an admission_type", ())


class ArmsForm(Reading):
    arms: tuple[Arm, ...] = Field(min_length=1)
    is_comparator: bool = about("the passage calls it the comparator, control or reference", False)


class TimeZeroForm(Reading):
    design: Literal["first_use", "landmark"]
    record: Stated = about("what the passage says the arms' drug events are", "not stated")
    anchor: tuple[Thing, ...] = about("for a landmark", ())
    anchor_record: Stated = "not stated"
    after: Span = about("for a landmark", Span())
    washout: Span = Span()
    prior_observation: Span = about("only with a washout", Span())
    first_date: str = about("of the enrolment period, as YYYY-MM-DD", "")
    last_date: str = ""
    tie: Literal["moment", "day"] = about("day only if it leaves out those who start two arms on one day", "moment")


# Grounding


class Step(Contract):
    step: Literal["join", "inner_join", "where", "latest", "unnest"]
    sql: str = about("the match, the condition, the version or the cell")
    table: str = about("to join", "")
    alias: str = about("of the joined table, or of the unnested item", "")
    per: tuple[str, ...] = about("for latest: the key that has versions", ())
    separator: str = about("for unnest", "")


class Pair(Contract):
    name: str
    value: str


class Source(Contract):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,40}$", description="such as ward_doses")
    kind: Kind
    table: str
    steps: tuple[Step, ...] = Field(default=(), max_length=20)
    fields: tuple[Pair, ...] = about("each field's name and its SQL")
    clock: Clock = "timestamp"
    records: tuple[Record, ...] = ()
    systems: tuple[System, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    traits: tuple[Pair, ...] = ()
    zone: str = about("only where a skill says to convert offsets to the site's time zone", "")
    vocabulary: str = about("the name of a vocabulary binding, when code holds its ids", "")
    ancestry: str = ""
    source_systems: tuple[System, ...] = about("those searched by source_code", ())


class BindingsForm(Proposed):
    bindings: tuple[Source, ...] = Field(max_length=12)


class Place(Contract):
    binding: str
    every_row: bool = False
    names: tuple[str, ...] = Field(default=(), max_length=200)
    codes: tuple[str, ...] = Field(default=(), max_length=200)
    unit: str = about("of rows that state none, if a skill gives it", "")


class SearchesForm(Proposed):
    searches: tuple[Place, ...]
    not_words: tuple[str, ...] = about("a name with one of these words is not the concept", ())


# Choices


class ChoiceForm(Proposed):
    verdict: Literal["settled", "default", "silent"]
    option: str = ""
    quote: str = about("the exact words of the skill that say so", "")


class LookBackForm(Proposed):
    span: Span = Span()
    quote: str = about("the exact words of the skill that say so", "")


# Preparation


class WishForm(Contract):
    step: Literal[Action, "get ready"]
    table: str
    quote: str = about("the exact words of the request that ask for it")
    column: str = about("the one to map, infer or test", "")
    key: tuple[str, ...] = about("the columns in which duplicates are alike", ())
    keep: Literal["first", "last", "not stated"] = about("of duplicates", "not stated")
    time: str = about("the column that first and last go by", "")
    rule: Literal[SameDayRule, "not stated"] = about("which of a day's encounters stays", "not stated")
    classes: tuple[str, ...] = about("highest first", ())
    sentinels: tuple[str, ...] = ()
    low: str = about("the least value that is possible", "")
    high: str = ""
    measurement: str = about("the one test that limits or a conversion are for", "")
    unit: str = about("of the limits, or to convert to", "")


class PreparationForm(Proposed):
    intent: Literal["change", "advice"]
    steps: tuple[WishForm, ...] = Field(min_length=1, max_length=20)


_OTHER_REPLIES: dict[type[Proposed], tuple[type[Contract], ...]] = {
    OutlineForm: (),
    **dict.fromkeys((BindingsForm, SearchesForm, PreparationForm), (LookUps, Ask)),
    **dict.fromkeys((ChoiceForm, LookBackForm), ()),
}
FORMS = (*_OTHER_REPLIES, CriterionForm, ArmsForm, TimeZeroForm)


@cache
def envelope(form: type[Proposed]) -> Any:
    """The APIs want an object at the root, so the alternatives stand under one key."""
    others = (Reworded, Ask) if issubclass(form, Reading) else _OTHER_REPLIES[form]
    kinds: Any = Annotated[Union[(form, *others)], Field(discriminator="action")] if others else form
    return create_model("Reply", __base__=Contract, reply=(kinds, ...))


@cache
def schema(form: type[Proposed]) -> dict[str, Any]:
    return wire_schema(envelope(form))


def wire_schema(reply: type[Contract]) -> dict[str, Any]:
    """Every field is required, and what the APIs cannot enforce is left to validation here."""

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        kept: dict[str, Any] = {key: node[key] for key in ("type", "enum", "$ref") if key in node}
        kept |= {"enum": [node["const"]]} if "const" in node else {}
        kept |= {"items": strict(node["items"])} if "items" in node else {}
        kept |= {"anyOf": list(map(strict, node["oneOf"]))} if "oneOf" in node else {}
        for key in node.keys() & {"properties", "$defs"}:
            kept[key] = {name: strict(part) for name, part in node[key].items()}
        if "properties" in node:
            kept |= {"required": list(node["properties"]), "additionalProperties": False}
        return dict(sorted(kept.items()))

    return strict(reply.model_json_schema())


@cache
def sketch(form: type[Proposed]) -> str:
    """The schema as a reader would write it, in a third of the tokens."""
    whole = envelope(form).model_json_schema()

    def kind(node: dict[str, Any]) -> str:
        if "$ref" in node:
            return str(node["$ref"]).rpartition("/")[2]
        if "items" in node:
            return f"[{kind(node['items'])}]"
        if "oneOf" in node:
            return " | ".join(map(kind, node["oneOf"]))
        values = [node["const"]] if "const" in node else node.get("enum")
        return "|".join(map(json.dumps, values)) if values else str(node["type"])

    lines = [f'{{"reply": {kind(whole["properties"]["reply"])}}}']
    for name, node in whole["$defs"].items():
        fields = [
            f"{field}{'?' * (field not in node.get('required', ()))}: {kind(part)}"
            + f" ({part.get('description')})" * ("description" in part)
            for field, part in node["properties"].items()
        ]
        lines.append(f"{name} = {{{', '.join(fields)}}}")
    return "\n".join(lines)
