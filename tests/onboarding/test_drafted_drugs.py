"""Drugs that no generic name finds, in a source of stays whose few people have many each."""

import shutil
from contextlib import closing
from dataclasses import replace

import pytest
import shapes
from onboarded.drafted import PEOPLE, Drafted

from vtharness.catalog.profiling import profile
from vtharness.catalog.sharing import shareable
from vtharness.onboarding.draft import outline
from vtharness.sources import connect

PRODUCTS = [
    ("Pantoprazole 40 mg", "A02BC02"),
    ("Protonix", ""),
    ("Controloc", "A02BC02"),
    ("", "A02BC02"),
    ("Famotidina", ""),
    ("", "A02BA03"),
    ("Heparin flush", "B01AB01"),
    ("Kwiatex", "B01AB01"),
    ("Zdrowex", ""),
    ("Warfarin", "B01AA03"),
]
PROTOCOL = """## Treatment strategies
- PPI: pantoprazole given
- Rival: famotidine or heparin given

## Time zero
The first dose of any study drug.
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two people have the first fifteen stays, and with them one unit of measure and one unknown name."""
    stays = [(f"S{n}", f"P{n % 2 if n < 25 else n}", "FM"[n % 2], n + 31, 2880) for n in PEOPLE]
    tests = [(f"S{n}", 5, "Creatinine", 1.5, "Quibble/dL" if n < 25 else "mg/dL") for n in PEOPLE]
    tests += [(f"S{n}", 9, "Creatinine", 1.4, "mg/dL") for n in PEOPLE]
    tables = {
        "patient": ("patient_stay_id uniquepid sex age discharge_offset_min", stays),
        "ward_mar": ("patient_stay_id offset_min drug atc", [(f"S{n}", 60, *PRODUCTS[n % 10]) for n in PEOPLE]),
        "new_mar": (
            "patient_stay_id offset_min drug",
            [(f"S{n}", 2000, "Quibbleworth" if n < 25 else "Warfarin") for n in PEOPLE]
            + [(f"S{n}", 2000, drug) for n in PEOPLE[:3] for drug in ("Aspirin", "Morphine")],
        ),
        "labs": ("patient_stay_id offset_min test value unit", tests),
    }
    return Drafted(tmp_path_factory.mktemp("drugs"), tables)


def test_a_drug_is_found_by_its_brand_its_spelling_and_its_code_but_a_flush_is_not(site, tmp_path):
    study = shapes.run(site.source, site.pack.path, tmp_path, text=PROTOCOL, accept_defaults=True)
    (question,) = study.questions()
    assert (question.topic, question.default) == ("unknown drugs in ward_mar", None)
    study.answer({question.id: "go on"})
    arms = {row["patient_id"]: row["arm"] for row in study.product("cohort_index").to_pylist()}
    assert arms == {f"S{n}": "PPI" if n % 10 < 4 else "Rival" for n in PEOPLE if n % 10 in (0, 1, 2, 3, 4, 5, 7)}


def test_many_rows_of_no_known_drug_make_a_study_ask(site):
    assert site.facts.cautions["unknown drugs in new_mar"].asks


def test_tables_of_doses_that_share_no_day_do_not_repeat_each_other(site):
    assert ["repeats_doses" in one.caveats for one in site.bindings("drug")] == [False, False]


def test_a_cell_of_fifteen_stays_and_two_people_is_shown_nowhere(site):
    assert "Quibble" not in "".join(path.read_text() for path in site.pack.path.rglob("*") if path.is_file())
    assert "mg/dL" in (site.pack.path / "baseline.json").read_text()
    with closing(connect(site.source)) as engine:
        shared = shareable(profile(engine, tables=["patient", "labs"])).model_dump_json()
    assert "mg/dL" in shared
    assert "Quibble" not in shared


@pytest.mark.slow
def test_an_answer_profiles_the_source_again_only_if_it_has_changed(site, tmp_path):
    stages = []
    pack = replace(site.pack, path=shutil.copytree(site.pack.path, tmp_path / "pack"), progress=stages.append)
    (spellings,) = (one.question.id for one in pack.record.decisions if one.question.about == "spellings in ward_mar")
    pack.answer({spellings: "leave them out"})
    assert "Drafting its skills" in stages
    assert "Profiling the source" not in stages
    (site.source / "labs.csv").touch()
    with closing(connect(site.source)) as engine:
        assert outline.recalled(pack.path, engine) is None
