"""Labs whose rows have only an item's id, with the name in another table."""

import pytest
from tiny import F, Mimic, T, U, flags

from vtharness.contracts.bindings import Binding, Join
from vtharness.preparation.layout import Layout
from vtharness.preparation.preparer import Preparer

ITEMS = [(1, "CREAT", "Blood"), (2, "Glucose", "Serum"), (3, "Glucose", "Urine"), (4, "Zinc", "Blood"), (5, "Hgb", "")]
RESULTS = [(1, 88.4, "umol/L"), (1, 99999, "umol/L"), (2, 90, "mg/dL"), (3, 90, "mg/dL"), (4, 1, "mg/L")]


@pytest.fixture(scope="module")
def source(engine, tmp_path_factory):
    tables = {
        "labs": (["patient_id", "item_id", "value", "unit"], [(7, *row) for row in RESULTS]),
        "lab_items": (["item_id", "name", "specimen"], ITEMS),
    }
    return engine(tables, tmp_path_factory.mktemp("items") / "source")


def test_each_entry_is_mapped_by_its_own_specimen_and_gives_its_rows_their_unit_and_limits(source, tmp_path):
    with Preparer.open(source, [tmp_path], with_profile=False) as preparer:
        proposal = preparer.propose("get the labs ready for analysis")
        preparer.apply(proposal)
        names = sorted((int(row["item_id"]), row["name"]) for row in preparer.table("lab_items").to_pylist())
        values = {
            (int(row["item_id"]), row["value"] and round(row["value"])) for row in preparer.table("labs").to_pylist()
        }
        again = preparer.propose("map the names in lab_items")
    assert names == [(1, "creatinine"), (2, "glucose"), (3, "Glucose (Urine)"), (4, "Zinc"), (5, "Hgb")]
    assert values == {(1, 1), (1, None), (2, 5), (3, 90), (4, 1)}
    assert list(proposal.steps[0].effect.left) == ["Glucose [3]", "Zinc [4]"]
    assert again.status == "no action"


def test_a_name_that_the_request_gives_is_mapped_in_the_dictionary(source):
    with Preparer.open(source, with_profile=False) as preparer:
        (proposed,) = preparer.propose('map "Zinc" to "zinc in blood" in labs').steps
        (named,) = preparer.propose({"step": "map names", "table": "lab_items", "name": "ours"}).steps
    assert named.step.name == "ours"
    assert (proposed.step.table, proposed.step.column, proposed.effect.changed) == ("lab_items", "name", 1)


def test_ids_that_no_two_patients_share_reach_no_step(engine, tmp_path):
    ids = range(7001, 7013)
    tables = {
        "labs": (["patient_id", "test_id", "value", "unit"], [(n, n, 1, "mg/dL") for n in ids]),
        "tests": (["test_id", "test_name"], [(n, "CREAT") for n in ids]),
    }
    with Preparer.open(engine(tables, tmp_path / "source"), with_profile=False) as preparer:
        assert "is no dictionary" in preparer.propose("map the names in labs").question


def test_a_table_of_orders_is_no_dictionary():
    join = Join(join="requests", alias="r", match="r.order_id = labs.order_id")
    fields = {"patient": "patient_id", "time": "taken_at", "name": "r.test_name"}
    binding = Binding(kind="measurement", table="labs", clock="timestamp", steps=(join,), fields=fields)
    columns = {"labs": ("patient_id", "order_id", "taken_at"), "requests": ("order_id", "test_name")}
    assert not Layout(columns, {"labs": binding}, {}, lambda _: None).dictionary("labs")


@pytest.mark.slow
def test_the_profile_finds_a_dictionary_whose_key_has_another_name(engine, tmp_path):
    items = [(f"T{n:04}", "CREAT" if n == 1 else f"Assay {n}") for n in range(12)]
    rows = [(n, items[n % 12][0], 1, "mg/dL") for n in range(48)]
    tables = {"labs": (["patient_id", "test", "value", "unit"], rows), "tests": (["code", "description"], items)}
    with Preparer.open(engine(tables, tmp_path / "source")) as preparer:
        (proposed,) = preparer.propose("map the lab names").steps
    assert (proposed.step.table, proposed.step.id, proposed.step.pairs) == ("tests", "code", [("CREAT", "creatinine")])


@pytest.mark.slow
def test_a_study_finds_the_mapped_entries_and_not_their_namesake(engine, tmp_path):
    site = Mimic(engine, tmp_path)
    site.schema = site.schema | {"d_labitems": "itemid label fluid"}
    site.enrol(3)
    site.add(d_labitems="itemid | label | fluid\n50931 | Glucose | Blood\n2 | GLUC | Serum\n3 | Glucose | Urine")
    for patient, item, value in ((1, 50931, 90), (2, 2, 300), (3, 3, 300)):
        site.add(patients=[{"subject_id": patient, "anchor_age": 50, "anchor_year": 2020}])
        site.add(labevents=[{"subject_id": patient, "itemid": item, "valuenum": value, "valueuom": "mg/dL"}])
    rule = ["Most recent glucose above 200 mg/dL in the 7 days before time zero"]
    assert flags(site.start(include=rule, accept_defaults=True))["I1"] == [F, U, U]
    site.skills.append(tmp_path / "own")
    with Preparer.open(site.source, site.skills, with_profile=False) as preparer:
        preparer.apply(preparer.propose("map the lab names"))
    assert flags(site.start(include=rule, accept_defaults=True))["I1"] == [F, T, U]


@pytest.mark.slow
def test_infusions_are_drugs_though_some_are_also_bound_as_rates(engine, tmp_path):
    tables = {
        "inputevents": (["subject_id", "itemid", "starttime"], [(1, item, "2020-01-01 08:00") for item in (221906, 1)]),
        "d_items": (["itemid", "label"], [(221906, "Norepinephrine"), (1, "Lasix")]),
    }
    with Preparer.open(engine(tables, tmp_path / "source"), ["mimic-iv"], with_profile=False) as preparer:
        (proposed,) = preparer.propose("map the names in d_items").steps
    assert proposed.step.pairs == [("Lasix", "furosemide (Lasix)")]
