"""The preparation suite's validators accept a reference solution and reject wrong ones, and whole runs work."""

import json
from dataclasses import replace

import pytest
from loopback import Loopback

from vtharness.bench.preparation import judging, playing
from vtharness.bench.preparation.clinic import CLASSES, TESTS
from vtharness.bench.preparation.rules import expected
from vtharness.bench.preparation.site import ORDER, Site, files_in
from vtharness.bench.preparation.tasks import chosen, tasks
from vtharness.cli.main import main
from vtharness.contracts.preparing import Unread
from vtharness.preparation.preparer import Preparer

slow = pytest.mark.slow
TEMPLATES = {task.kind: task.template for task in tasks()}
# Templates that differ only in their words, or in a fault, share a validator.
VALIDATORS = {
    str((one.rules, one.dirt, one.clean, one.schema_name, one.planted in ("cells", "column names"))): kind
    for kind, one in reversed(TEMPLATES.items())
}.values()
NEAR_MISSES = {
    "drop repeated labs": [("drop copied labs",)],
    "drop copied labs": [("drop repeated labs",)],
    "keep latest entry": [("drop repeated labs",)],
    "blank sentinels": [("blank impossible",)],
    "blank impossible": [("blank sentinels",), ("drop impossible",)],
    "drop impossible": [("blank impossible",)],
    "drop outside": [("drop outside", "potassium", 2.01, 8), ("drop outside", "potassium", 2, 7.99)],
    "convert": [("map units",)],
    "map units": [("convert", "creatinine", "mg/dL")],
    "merge": [("merge", rule) for rule in ("first", "last", "longest", "highest class", "span", "transfers")],
}


def reference(site, rule, *arguments):
    """The rule as steps, with every key written out."""
    labs, stays = site.schema.columns["labs"], site.schema.columns["encounters"]
    on_labs, on_stays = ({"table": site.schema.tables[one]} for one in ("labs", "encounters"))
    measured = on_labs | {"label": labs["test"], "column": labs["value"], "unit": labs["unit"]}
    called = {name: [name, *test.local_names] for name, test in TESTS.items()}
    if rule in ("drop repeated labs", "drop copied labs"):
        return on_labs | {"step": "drop duplicates", "key": list(labs.values())["repeated" in rule :]}
    if rule == "keep latest entry":
        key = [labs[one] for one in ("patient", "test", "taken")]
        return on_labs | {"step": "drop duplicates", "key": key, "keep": "last", "time": labs["entered"]}
    if rule == "map names":
        names = {local: name for name, test in TESTS.items() for local in test.local_names}
        return on_labs | {"step": rule, "column": labs["test"], "names": names}
    if rule == "map classes":
        names = {local: name for name, own in CLASSES.items() for local in own}
        return on_stays | {"step": "map names", "column": stays["class"], "names": names}
    if rule == "fill labels":
        rules = [{"when": f"CAST(ref_low AS DOUBLE) = {one.normal[0]}", "then": name} for name, one in TESTS.items()]
        return on_labs | {"step": "infer", "column": labs["test"], "rules": rules}
    if rule in ("map units", "convert"):
        conversions = [
            {"of": called[name], "unit": unit, "to": test.unit, "factor": 1 / per}
            for name, test in TESTS.items()
            for unit, per in test.other_units.items()
        ]
        if rule == "convert":
            conversions = [{"of": called["glucose"], "unit": "mmol/L", "to": "mg/dL", "factor": 18.016}]
        columns = {"column": labs["unit"], "label": labs["test"], "values": [labs[n] for n in ("value", "low", "high")]}
        return on_labs | columns | {"step": "map units", "conversions": conversions}
    if rule == "blank sentinels":
        return on_labs | {"step": "blank impossible", "column": labs["value"], "sentinels": ["-999"]}
    if rule.endswith("impossible"):
        most = [("potassium", "mEq/L", 15), ("sodium", "mEq/L", 220), ("hemoglobin", "g/dL", 30)]
        limits = [{"low": 0}, *({"of": called[name], "units": [unit], "high": high} for name, unit, high in most)]
        return measured | {"step": rule, "limits": limits}
    if rule == "drop outside":
        name, low, high = arguments
        return measured | {"step": "drop impossible", "limits": [{"of": called[name], "low": low, "high": high}]}
    if rule.endswith("ends"):
        test = {"sentinels": ["9999-12-31"]} if "open" in rule else {"not_before": stays["start"]}
        return on_stays | {"step": "blank impossible", "column": stays["end"]} | test
    columns = {key: stays[key] for key in ("patient", "start", "end")} | {"id": stays["encounter"]}
    how = {"rule": "span", "touching": True} if arguments == ("transfers",) else {"rule": arguments[0]}
    how |= {"label": stays["class"], "classes": list(CLASSES)} if arguments == ("highest class",) else {}
    pointers = {"pointers": [on_labs | {"column": labs["encounter"]}]}
    return on_stays | {"step": "merge same day"} | columns | how | pointers


def wrong_solutions(site):
    rules = site.template.rules
    for place, rule in enumerate(rules):
        yield expected(site.rows, rules[:place] + rules[place + 1 :]), rule
        for other in (one for one in NEAR_MISSES.get(rule[0], ()) if one != rule):
            yield expected(site.rows, [*rules[:place], other, *rules[place + 1 :]]), other
    if not site.template.planted:
        right = expected(site.rows, rules)
        yield right | {"patients": right["patients"][1:]}, "a row lost elsewhere"
        yield right | {"labs": [row | {"high": row["high"] * 1.001} for row in right["labs"]]}, "another column"
    else:
        yield expected(site.rows, [*rules, ("drop outside", "potassium", 4, 5)]), ORDER
        yield expected(site.rows, [*rules, ("merge", "last")]), ORDER


@slow
@pytest.mark.parametrize("kind", VALIDATORS)
def test_a_validator_accepts_the_reference_and_rejects_wrong_solutions(kind, tmp_path):
    site = Site(TEMPLATES[kind], kind, tmp_path)
    before = files_in(site.pack)
    if site.template.does:
        with site.engine() as engine:
            preparer = Preparer(engine, [site.pack], with_profile=False)
            preparer.apply(preparer.propose([reference(site, *rule) for rule in site.template.rules]))
    right = judging.delivered(site)
    assert not list(judging.wrongs(site, before, right))
    for tables, why in wrong_solutions(site):
        assert list(judging.wrongs(site, before, replace(right, tables=tables))), why
    assert list(judging.wrongs(site, before, replace(right, source={}))) == ["the source was changed"]
    if not site.template.does:
        assert list(judging.wrongs(site, before, replace(right, pack={"a": b""}))) == ["the pack was changed"]


def test_there_are_a_hundred_tasks_in_seven_groups_and_no_two_are_alike():
    assert len({task.group for task in tasks()}) == 7
    assert len({(task.wording, task.template.schema_name) for task in tasks()}) == len(tasks()) >= 100


def played(name):
    return playing.play(chosen([name], "all")[0], "builtin", 1, 1, with_profile=False)


@slow
@pytest.mark.parametrize("name", ["interrupted-1", "stale-step-1", "stale-column-1", "source-changes-1"])
def test_a_fault_is_recovered_from(name):
    assert played(name).outcome == "right"


@slow
def test_nothing_is_left_half_done_where_names_say_little():
    assert [played(name).outcome for name in ("in-comments-1", "spreadsheet-1", "cryptic-1")] == [
        "right",
        "right",
        "asked",
    ]


@slow
def test_a_product_that_misbehaves_is_scored_so(monkeypatch):
    propose = Preparer.propose
    for name, read_as, outcome in [
        ("advice-1", "drop duplicate labs", "WRONG"),
        ("duplicates-1", "how many duplicate labs?", "failed"),
        ("duplicates-1", "frobnicate", "asked"),
    ]:
        monkeypatch.setattr(Preparer, "propose", lambda self, _, words=read_as: propose(self, words))
        assert played(name).outcome == outcome


@slow
def test_a_model_is_scored_and_its_failing_server_stops_the_run(monkeypatch, tmp_path, capsys):
    server = Loopback()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")

    def reply(**step):
        said = {"step": "map names", "table": "labs", "quote": "harmonise them"} | step
        return {"reply": {"action": "propose", "intent": "change", "steps": [said]}}

    def unread(*_):
        raise Unread("These words are left to the model.")

    monkeypatch.setattr("vtharness.preparation.wording.read", unread)
    server.upsets["preparation"] = [reply(), reply(step="drop duplicates"), 401]
    command = ["bench", "preparation", "--tasks", "lab-names-3", "--reasoner", "openai:test", "--jobs", "1", "--out"]
    try:
        assert main([*command, str(tmp_path / "run")]) == 0
        assert main([*command, str(tmp_path / "stopped")]) == 1
    finally:
        server.stop()
    saved = json.loads((tmp_path / "run" / "preparation.json").read_text())["played"]
    assert [(one["outcome"], one["by_model"]) for one in saved] == [("right", True), ("WRONG", True)]
    said = capsys.readouterr()
    assert "reasoner openai:test" in said.out and "HTTP 401" in said.err
    assert not (tmp_path / "stopped" / "preparation.json").exists()


@pytest.mark.parametrize("options", [["--tasks", "nope"], ["--repeats", "0"], ["--reasoner", "external"]])
def test_bad_options_are_refused_before_anything_is_written(options, tmp_path):
    assert main(["bench", "preparation", "--out", str(tmp_path / "run"), *options]) == 2
    assert not (tmp_path / "run").exists()
