"""Steps that would make a binding read wrong rows, and searches that must follow a renaming."""

import pytest
import yaml

from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.grounding import Search
from vtharness.knowledge.clashes import clash, fitted
from vtharness.knowledge.facts import GroundingFacts, PreparationFacts
from vtharness.knowledge.packs import load_library, merged
from vtharness.knowledge.terminology import Terminology
from vtharness.knowledge.writing import Passage, skill_text, write_skill
from vtharness.preparation import saving
from vtharness.roles.prepared import through_steps, under_mapped_names

COLUMNS = frozenset("id pt at test num top uom status version kind".split())
VERSIONS, FINAL = "steps: [{latest: version, per: [id]}]", """steps: [{where: "status = 'final'"}]"""
STAYS = """kind: encounter, steps: [{where: "status <> 'cancelled'"}]"""
UNITS = "step: map units, column: uom, conversions: [{unit: g/L, to: g/dL, factor: 0.1}]"
MERGE = "step: merge same day, rule: first, id: id, patient: pt, start: at"


def bound(text="", fields="value: num, unit: uom"):
    given = yaml.safe_load(f"{{fields: {{patient: pt, time: at, code: test, {fields}}}, {text}}}")
    return {"b": Binding(**{"kind": "measurement", "table": "t"} | given)}


def step(text):
    return PreparationFacts(steps=[yaml.safe_load(f"{{name: s, table: t, {text}}}")]).steps[0]


@pytest.mark.parametrize(
    ("said", "bindings", "fault"),
    [
        ("step: drop impossible, column: num, sentinels: ['-9']", bound(VERSIONS), "bring back an older"),
        ("step: drop duplicates, key: [pt, at]", bound(VERSIONS), "must be pt, at, version, id"),
        ("step: drop duplicates, key: [pt, at]", bound(FINAL), "must be pt, at, status"),
        (MERGE, bound(STAYS), "such as status <> 'cancelled'"),
        (MERGE, bound(f"kind: encounter, {VERSIONS}"), "versions for encounters"),
        ("step: map names, column: status, names: {Final: done}", bound(FINAL), "a value that the step renames"),
        (f"{UNITS}, values: [num]", bound("", "value: num, unit: uom, upper_limit: top"), "`upper_limit` in the old"),
        (f"{UNITS}, values: [num]", bound("", "value: num"), "does not take their `unit`"),
        (f"{UNITS}, values: [num]", bound("", """value: num, unit: "'g/L'" """), "does not take their `unit`"),
    ],
)
def test_a_step_that_clashes_with_a_binding_stops_the_study(said, bindings, fault):
    with pytest.raises(InputError, match=fault):
        through_steps(bindings, ["b"], [step(said)], {}, lambda _: COLUMNS)


@pytest.mark.parametrize(
    ("said", "bindings"),
    [
        ("step: blank impossible, column: num, sentinels: ['-9']", bound(VERSIONS)),
        ("step: drop duplicates, key: [pt, at]", bound(FINAL)),
        (MERGE, bound(STAYS)),
        ("step: map names, column: status, names: {F: final}", bound(FINAL)),
        (f"{UNITS}, values: [num]", bound("", """value: num, unit: "'g/dL'", upper_limit: absent""")),
    ],
)
def test_a_fitted_step_does_not_clash(said, bindings):
    assert clash(fitted(step(said), bindings)[0], bindings, {}, lambda _: COLUMNS) is None


@pytest.mark.parametrize(
    ("item", "to", "clashes"), [(50931, "mmol/L", False), (50821, "mmHg", False), (50821, "kPa", True)]
)
def test_a_conversion_clashes_only_with_bindings_that_assume_another_unit_for_its_rows(item, to, clashes):
    facts = merged(load_library(["mimic-iv"]).sections("Grounding"), GroundingFacts)
    said = "step: map units, column: valueuom, label: itemid, values: [valuenum, ref_range_upper], results: [value]"
    units = step(f"{said}, conversions: [{{of: ['{item}'], unit: x, to: {to}, factor: 2}}]")
    found = clash(units.model_copy(update={"table": "labevents"}), facts.bindings, facts.holds, lambda _: None)
    assert bool(found) == clashes


def test_a_studys_own_codes_follow_a_renaming_unless_it_joins_them_to_others():
    def searched(names):
        concept, codes = Concept(domain="measurement", name="x"), [Code(system="local", code=one) for one in "AB"]
        steps, search = [step(f"step: map names, column: test, names: {names}")], Search(binding="b", codes=codes)
        return under_mapped_names(concept, [search], bound(), steps, Terminology([]), is_defined=True)[0].codes

    assert {one.code for one in searched("{A: urea, C: other}")} == {"A", "B", "urea", "UREA"}
    with pytest.raises(InputError, match="makes them one with others"):
        searched("{A: urea, C: urea}")


def test_packs_keep_the_order_in_which_their_steps_were_made(tmp_path):
    def save(pack, name, *before):
        saving.save(
            tmp_path / pack, [step("step: drop duplicates, key: [id]").model_copy(update={"name": name})], load(*before)
        )

    def load(*packs):
        return load_library([str(tmp_path / one) for one in packs])

    by_hand = Passage("", PreparationFacts(steps=[step("step: drop duplicates, key: [pt]")]))
    write_skill(tmp_path / "a", "site", skill_text("site", "By hand.", {"Preparation": [by_hand]}))
    save("a", "first", "a")
    save("b", "second", "a")
    save("c", "apart")
    assert [one.name for one in load("a", "b").steps] == ["s", "first", "second"]
    with pytest.raises(InputError, match="Name that pack first"):
        load("b", "a")
    with pytest.raises(InputError, match="would replace those of the earlier"):
        load("a", "c")
