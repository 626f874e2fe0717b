"""The life of a drafted pack: its questions, answers and edits, and what a study and a model see of it."""

import csv
import json
import shutil
import sys

import pytest
import shapes
from loopback import Loopback

from vtharness.cli.main import main
from vtharness.contracts.errors import InputError
from vtharness.onboarding.draft.pack import DraftedPack

DRUGS = ("pantoprazole", "famotidine", "warfarin")
PEOPLE = range(1, 37)
PROTOCOL = """## Treatment strategies
- PPI: pantoprazole given
- H2: famotidine given

## Time zero
The first dose of any study drug.
"""


def write_site(folder, **more):
    """Everyone has a dose that was given (K) and, a day before, one of the other drug that was not (Q)."""
    doses = [
        (f"D{n}{state}", f"ZZ90{n:02}", DRUGS[(n + earlier) % 3], f"2020-03-{10 - earlier} 08:{n:02}:00", state)
        for n in PEOPLE
        for earlier, state in enumerate("KQ")
    ]
    doses.append(("D0", "ZZ9001", "warfarin", "2020-04-01 09:00:00", "Quibbleworth refused"))
    people = [(f"ZZ90{n:02}", f"Quibbleworth{n}", "FM"[n % 2], f"19{n + 30}-02-17") for n in PEOPLE]
    tables = {
        "people": [("person_id", "surname", "sex", "dob"), *people],
        "doses": [("dose_id", "person_id", "drug", "given_at", "state"), *doses],
    }
    folder.mkdir()
    for name, rows in (tables | more).items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder


@pytest.fixture(scope="module")
def first_draft(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drafting")
    return write_site(folder / "source"), DraftedPack.draft(folder / "source", folder / "pack")


@pytest.fixture
def source(first_draft):
    return first_draft[0]


@pytest.fixture
def pack(first_draft, tmp_path):
    return DraftedPack(shutil.copytree(first_draft[1].path, tmp_path / "pack"))


def arms(study):
    return {row["patient_id"]: row["arm"] for row in study.product("cohort_index").to_pylist()}


GIVEN = {f"ZZ90{n:02}": ("PPI", "H2")[n % 3] for n in PEOPLE if n % 3 < 2}


def test_an_open_question_stops_a_study_until_it_is_answered(source, pack, tmp_path, capsys):
    assert main(["questions", str(pack.path), "--json"]) == 0
    (question,) = json.loads(capsys.readouterr().out)
    assert (question["about"], question["default"]) == ("doses.state", None)
    study = shapes.run(source, pack.path, tmp_path, text=PROTOCOL, accept_defaults=True)
    assert [question["id"] in one.text for one in study.questions()] == [True]
    assert main(["answer", str(pack.path), question["id"], "J"]) == 2
    assert "list some of these values: K, Q" in capsys.readouterr().err
    assert main(["answer", str(pack.path), question["id"], "k"]) == 0
    assert arms(shapes.run(source, pack.path, tmp_path, text=PROTOCOL)) == GIVEN


def test_no_file_of_a_pack_holds_a_patients_cell(pack):
    written = "".join(path.read_text() for path in pack.path.rglob("*") if path.is_file())
    assert "doses" in written
    for cell in ("ZZ90", "Quibbleworth", "-02-17", "2020-03"):
        assert cell not in written


@pytest.mark.slow
def test_a_new_draft_keeps_answers_and_edits(source, pack):
    (question,) = pack.questions()
    people, drugs = (pack.path / name / "SKILL.md" for name in ("site-patients", "site-medications"))
    for path in (people, drugs):
        path.write_text(path.read_text() + "\nAsk the pharmacy.\n")
    mine = drugs.read_text()
    pack.answer({question.id: "K"})
    assert drugs.read_text() == mine
    assert "IN ('K')" in drugs.with_name("SKILL.drafted.md").read_text()
    (conflict,) = pack.questions()
    assert conflict.id in (pack.path / "site-questions" / "SKILL.md").read_text()
    pack.answer({conflict.id: "take the new draft"})
    assert "IN ('K')" in drugs.read_text()
    assert [path.read_text() for path in drugs.parent.glob("SKILL.edited-*.md")] == [mine]
    assert main(["skills", "draft", str(source), "--out", str(pack.path)]) == 0
    assert "IN ('K')" in drugs.read_text()
    assert people.read_text().endswith("Ask the pharmacy.\n")


@pytest.mark.slow
def test_a_dictionary_gives_a_default_and_a_terminal_asks_in_place(source, tmp_path, monkeypatch):
    dictionary = tmp_path / "dictionary.csv"
    dictionary.write_text('Table,Column,Description\nDOSES,State,"What became of it: K = given, Q = not given"\n')
    command = ["skills", "draft", str(source), "--out", str(tmp_path / "pack"), "--dictionary", str(dictionary)]
    assert main(command) == 3
    keys = iter(["9", ""])
    monkeypatch.setattr("builtins.input", lambda _: next(keys))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert main(command) == 0
    assert arms(shapes.run(source, tmp_path / "pack", tmp_path, text=PROTOCOL)) == GIVEN


@pytest.mark.slow
def test_a_model_adds_a_table_that_the_draft_missed_and_sees_no_patient(tmp_path, monkeypatch):
    rows = [("person_id", "wanneer", "waarde"), *((f"ZZ90{n:02}", "2019-05-06", f"K7{n % 2}") for n in PEOPLE)]
    source, server = write_site(tmp_path / "source", aandoening=rows), Loopback()
    for name, value in {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "x", "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)

    def reply(*columns):
        fields = [
            {"name": name, "value": value} for name, value in zip(("patient", "time", "code"), columns, strict=False)
        ]
        found = {"name": "ills", "kind": "diagnosis", "table": "aandoening", "clock": "date", "systems": ["ICD10CM"]}
        return {"reply": {"action": "propose", "bindings": [found | {"fields": fields}] * bool(columns)}}

    server.upsets = {kind: [reply()] for kind in ("encounter", "death", "procedure", "measurement")}
    server.upsets["diagnosis"] = [reply("person_id", "wanneer", "absent"), reply("person_id", "wanneer", "waarde")]
    try:
        pack = DraftedPack.draft(source, tmp_path / "pack", reasoner="openai:any", accept_defaults=True)
    finally:
        server.stop()
    assert server.decisions.count("diagnosis") == 2
    assert not [cell for one in server.requests for cell in ("ZZ90", "Quibbleworth") if cell in one["brief"]]
    asked = {one.about: one.id for one in pack.questions()}
    pack.answer({asked["diagnosis"]: "use it", asked["doses.state"]: "K"})
    study = shapes.run(
        source, pack.path, tmp_path, text=f"{PROTOCOL}\n## Exclusion criteria\n- History of cirrhosis (ICD-10 K71)"
    )
    flags = study.product("criterion_flags").to_pylist()
    assert {one["patient_id"] for one in flags if one["met"]} == {one for one in GIVEN if int(one[-1]) % 2}


def test_a_source_with_no_patients_and_a_pack_inside_its_source_are_refused(source, tmp_path):
    (tmp_path / "prices").mkdir()
    (tmp_path / "prices" / "prices.csv").write_text("item,price\nbed,5\nbed,6\n")
    with pytest.raises(InputError, match="one row for each patient or stay"):
        DraftedPack.draft(tmp_path / "prices", tmp_path / "pack")
    assert not (tmp_path / "pack").exists()
    with pytest.raises(InputError, match="inside the source"):
        DraftedPack.draft(source, source / "pack")
