"""The checks on a reading, tried on criteria that the grammar reads: as right forms, and with one slip each."""

import copy
import json
from functools import cache
from importlib.resources import files
from pathlib import Path

import pytest
from judging import GRAMMAR, verdict
from scripted import before, thing

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import FirstUse
from vtharness.knowledge.terminology import has_words
from vtharness.reasoners.briefs import Brief, CriterionReading, OutlineTask, ReadTask, Setting
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.agreement import agree
from vtharness.reasoners.model.readings import RELATIVE, Reader, checked, passage_of

TESTS = Path(__file__).parents[1]


@cache
def criteria() -> list[tuple[ReadTask, CriterionReading]]:
    documents = [*Path(str(files("vtharness.protocols"))).glob("benchmark/*"), *TESTS.glob("blind/set5/*/protocol.*")]
    outlines = (GRAMMAR.propose(Brief(OutlineTask(document=one.read_text("utf-8")), ())) for one in sorted(documents))
    tasks = dict.fromkeys(
        ReadTask(part=one.part, words=one.text, setting=Setting(time_zero=FirstUse()))
        for outline in outlines
        for one in outline.passages
        if one.part in ("inclusion", "exclusion")
    )
    read = ((task, GRAMMAR.propose(Brief(task, ()))) for task in tasks)
    return [(task, one) for task, one in read if isinstance(one, CriterionReading) and not one.if_unknown]


def as_form(task: ReadTask, rule) -> dict:
    """What a model that is right would write."""
    tests = []
    words = [word for line in task.words.split("\n") for word in GRAMMAR.language.words(line)]

    def thing(concept):
        naming = [word.text for word in words if word.type == "TERM" and concept.name in [c.name for c in word.value]]
        naming += [word.text for word in words if word.type in ("PLACE", "ENCOUNTER", "STAY", "CODES", "DEATH")]
        quote = next(
            one
            for one in (*naming[: not concept.codes], concept.name, *naming, task.words)
            if has_words(task.words, one)
        )
        codes = [code.model_dump() | {"through": code.through or ""} for code in concept.codes]
        return {"domain": concept.domain, "name": concept.name, "quote": quote, "codes": codes}

    def edge(bound):
        offset = bound.offset.model_dump() if bound and bound.offset else {}
        return {"at": bound.anchor, "inclusive": bound.inclusive, **offset} if bound else {}

    def limits(test):
        ends = [(sign, end) for one in test for sign, end in ((">", one.lower), ("<", one.upper)) if end]
        found = [{"op": sign + "=" * end.inclusive, "value": end.value, "unit": end.unit or ""} for sign, end in ends]
        is_equal = len(test) == 1 and test[0].lower == test[0].upper
        return {
            "limits": [found[0] | {"op": "="}] if is_equal else found,
            "limits_join": "or" if len(test) > 1 else "and",
        }

    def leaf(one):
        test = {"id": f"t{len(tests)}", "kind": one.kind} | (limits(one.test) if hasattr(one, "test") else {})
        for events in find(one, rules.Events):
            test |= {"things": list(map(thing, events.concepts)), "record": (*events.records, "not stated")[0]}
            if window := events.window:
                stay = f"{window.stay.relation} {window.stay.encounter}" if window.stay else "none"
                test["window"] = {"kind": "stated", "start": edge(window.start), "end": edge(window.end), "stay": stay}
        match one:
            case rules.Compare(value=value):
                test |= {
                    "kind": getattr(value, "statistic", value.kind),
                    "count_of": getattr(value, "of", None) or "not stated",
                }
            case rules.Results():
                test["kind"] = {"any": "any_result", "all": "all_results"}[one.quantifier]
            case rules.Change(by=by):
                limit = {
                    "op": ">" + "=" * by.inclusive,
                    "value": by.value,
                    "unit": RELATIVE if one.relative else by.unit or "",
                }
                test |= {
                    "kind": one.direction,
                    "limits": [limit],
                    "span": one.within.model_dump() if one.within else {},
                }
            case rules.Sex():
                test["kind"] = one.sex
            case rules.InEncounter():
                test["things"] = [thing(Concept(domain="encounter", name=one.encounter))]
            case rules.Observed():
                test |= {"kind": f"observed_{one.side}", "span": one.at_least.model_dump()}
        tests.append(test)
        return test["id"]

    def logic(one):
        match one:
            case rules.Not():
                return f"not {logic(one.rule)}"
            case rules.AllOf() | rules.AnyOf():
                return f"({(' and ' if one.kind == 'all_of' else ' or ').join(map(logic, one.rules))})"
            case rules.AtLeast():
                return f"at_least({one.count}, {', '.join(map(logic, one.rules))})"
            case rules.IfThen():
                return f"if_then({logic(one.condition)}, {logic(one.then)})"
        return leaf(one)

    return {"action": "propose", "logic": logic(rule), "tests": tests}


def slips(form: dict):
    """Each with one thing wrong."""

    def changed(path, change):
        wrong = node = copy.deepcopy(form)
        for step in path[:-1]:
            node = node[step]
        node[path[-1]] = change(node[path[-1]])
        return wrong

    yield "negated", changed(["logic"], lambda logic: f"not ({logic})")
    for name, old, new in (
        ("not dropped", "not ", ""),
        ("and for or", " or ", " and "),
        ("or for and", " and ", " or "),
    ):
        if old in form["logic"]:
            yield name, changed(["logic"], lambda logic: logic.replace(old, new, 1))  # noqa: B023
    for at, test in enumerate(form["tests"]):
        for place, limit in enumerate(test.get("limits", ())):
            path = ["tests", at, "limits", place]
            yield "number", changed([*path, "value"], lambda value: value + 1)
            if limit["op"] != "=":
                yield "strictness", changed([*path, "op"], lambda op: op[0] + "=" * (len(op) == 1))
                yield "direction", changed([*path, "op"], lambda op: {"<": ">", ">": "<"}[op[0]] + op[1:])
        for side, edge in test.get("window", {}).items():
            if isinstance(edge, dict) and edge:
                yield "edge", changed(["tests", at, "window", side, "inclusive"], lambda inclusive: not inclusive)
                yield "edge dropped", changed(["tests", at, "window", side], lambda _: {})
                if edge.get("amount"):
                    yield "length", changed(["tests", at, "window", side, "amount"], lambda amount: 2 * amount)
        if len(test.get("things", ())) > 1:
            yield "thing dropped", changed(["tests", at, "things"], lambda things: things[1:])
        if test.get("record", "not stated") != "not stated":
            yield "record", changed(["tests", at, "record"], lambda was: "given" if was == "ordered" else "ordered")
        if test["kind"] in ("most_recent", "lowest", "highest", "mean", "first", "all_results"):
            yield "statistic", changed(["tests", at, "kind"], lambda _: "any_result")


def test_right_forms_give_the_grammars_rule_and_seldom_trouble_anyone():
    found = [(task, reading, verdict(task, as_form(task, reading.rule))) for task, reading in criteria()]
    assert all(said == reading for _, reading, said in found if not isinstance(said, str))
    troubled = [(task.words, said) for task, _, said in found if isinstance(said, str)]
    assert len(found) > 150 and len(troubled) < 0.05 * len(found), json.dumps(troubled, indent=1)


def test_a_form_with_one_slip_does_not_pass_in_silence():
    recordable = [(task, reading.rule) for task, reading in criteria() if reading.rule != rules.Unrecordable()]
    tried = [(name, task, wrong) for task, rule in recordable for name, wrong in slips(as_form(task, rule))]
    passed = [(task, said) for _, task, wrong in tried if not isinstance(said := verdict(task, wrong), str)]
    assert len(tried) > 1_000 and len(passed) < 0.01 * len(tried), [task.words for task, _ in passed]
    # Where the grammar reads the words too, it catches the rest.
    right = dict(criteria())
    assert not [task.words for task, said in passed if agree(said, right[task], GRAMMAR.language.terminology)]


def test_rules_that_are_built_differently_agree():
    def read(words):
        return GRAMMAR.propose(Brief(ReadTask(part="inclusion", words=words), ()))

    terms, denied = GRAMMAR.language.terminology, read("No prior warfarin or heparin")
    assert agree(denied, read("No prior warfarin and no prior heparin"), terms)
    assert not agree(denied, read("No prior warfarin, or no prior heparin"), terms)
    assert agree(read("Aged 40 to 60"), read("Aged at least 40, and aged at most 60"), terms)


def drug(name, identity="a", days=None):
    window = before(days, "days") if days else before()
    return {"id": identity, "kind": "exists", "things": [thing("drug", name)], "window": window}


def liver(quote="liver disease", **window):
    coded = thing("diagnosis", "liver disease", quote, ("ICD10CM", "K70"))
    return {"id": "a", "kind": "exists", "things": [coded], "window": before() | window}


def aged(identity, *limits, **more):
    return {"id": identity, "kind": "age", "limits": [{"op": op, "value": value} for op, value in limits], **more}


LIVER, WITHIN = "liver disease (ICD-10 K70)", "in the 30 days before time zero"
TWO, SEXES = [drug("warfarin"), drug("aspirin", "b")], [{"id": "m", "kind": "male"}, {"id": "f", "kind": "female"}]
LONG_AGO = {"start": {}, "end": before(30, "days")["start"]}


@pytest.mark.parametrize(
    ("words", "logic", "tests"),
    [
        (f"History of {LIVER}, dementia or cancer", "a", [liver()]),
        (f"Prior {LIVER} and currently on dialysis", "a", [liver()]),
        (f"Prior {LIVER} and admitted to the ICU", "a", [liver()]),
        ("Prior warfarin or tecarfarin", "a", TWO[:1]),
        (f"{LIVER} {WITHIN}", "a", [liver(f"{LIVER} {WITHIN}")]),
        (f"Prior {LIVER} while on warfarin", "a", [liver(f"{LIVER} while on warfarin")]),
        (f"{LIVER} {WITHIN}", "a", [liver(**LONG_AGO)]),
        ("No prior warfarin or aspirin", "not a or not b", TWO),
        ("No prior warfarin or aspirin", "not a and b", TWO),
        ("Neither prior warfarin nor aspirin", "not (a and b)", TWO),
        ("Prior warfarin and either aspirin or heparin", "a and b or c", [*TWO, drug("heparin", "c")]),
        (
            f"Warfarin {WITHIN} or aspirin in the 7 days before",
            "a or b",
            [drug("warfarin", "a", 7), drug("aspirin", "b", 30)],
        ),
        ("Men over 50, or women over 60", "m and a or f and b", [*SEXES, aged("a", (">", 60)), aged("b", (">", 50))]),
        ("Aged between 40 and 60", "a", [aged("a", (">=", 40), ("<=", 60), limits_join="or")]),
        ("Age under 18 months", "a", [aged("a", ("<", 18))]),
        ("Anyone with prior warfarin is of no use to us", "not a", TWO[:1]),
        ("Anyone with prior warfarin should not take part", "not a", TWO[:1]),
        ("Previously warfarin-naive", "a", TWO[:1]),
        ("Warfarin twice before time zero", "a", TWO[:1]),
    ],
)
def test_a_plausible_misreading_does_not_pass_in_silence(words, logic, tests):
    said = verdict(ReadTask(part="inclusion", words=words), {"action": "propose", "logic": logic, "tests": tests})
    assert isinstance(said, str) and "validation error" not in said and "not in the passage" not in said


@pytest.mark.parametrize("label", ["Gliptin", "Non-insulin", "Group 2", "Magnesium"])
def test_an_arms_label_is_no_part_of_its_treatment(label):
    task = ReadTask(part="arm", words=f"{label}: sitagliptin given")
    arm = {"name": label, "things": [thing("drug", "sitagliptin")], "record": "given"}
    form = forms.ArmsForm.model_validate({"action": "propose", "arms": [arm]})
    passage = passage_of(task, form, GRAMMAR.language)
    assert checked(form, passage, {}, "", Reader).arms[0].name == label and not passage.unverified
