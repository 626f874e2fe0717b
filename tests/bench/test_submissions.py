import csv
import json
import shutil

import pytest

from vtharness.bench.truth import task_named
from vtharness.study.study import Study

PROTOCOL = "heparins-medical"


@pytest.fixture(scope="module")
def exports(built, tmp_path_factory):
    root, folder = tmp_path_factory.mktemp("exports"), built("simple")
    for name, relabelled in (("original", False), ("copy", True)):
        source = folder.database("simple", relabelled)
        study = Study.run(
            task_named(PROTOCOL).protocol, source=source, out=root / f"{name}-study", accept_defaults=True
        )
        study.export(root / name)
    return root


@pytest.fixture
def files(exports, tmp_path):
    return shutil.copytree(exports / "original", tmp_path / "files")


@pytest.fixture
def score(built, command, exports):
    def run(folder, *arguments, copy=exports / "copy"):
        fixed = ("--protocol", PROTOCOL, "--patients", built("simple").settings.patients, "--json")
        said = command("bench", "score", folder, *fixed, *arguments, *(["--relabelled", copy] if copy else []))
        return json.loads(said.out)

    return run


def rewrite(file, change, **dialect):
    rows = change(list(csv.reader(file.read_text().splitlines())))
    with file.open("w", newline="", encoding="utf-8-sig") as out:
        csv.writer(out, **dialect).writerows(rows)


@pytest.mark.slow
def test_an_export_is_complete_only_with_the_copy(score, files):
    assert score(files)["complete"]
    assert score(files, copy=None)["cause"] == "relabelled copy not given"
    assert score(files, copy=files)["cause"] == "only fails on relabelled ids"
    assert score(files, "--clarified")["cause"] == "wrong base cohort"


def test_the_text_says_when_completeness_is_not_established(built, command, files):
    arguments = ("--protocol", PROTOCOL, "--patients", built("simple").settings.patients)
    assert "Completeness is not established" in command("bench", "score", files, *arguments).out
    assert "not a folder" in command("bench", "score", files / "attrition.csv", *arguments, code=2).err


def test_files_as_people_save_them(score, files):
    def respelled(cell):
        if ":" in cell:
            return f"{cell.replace(' ', 'T')}.000"
        if cell.isdigit():
            return f"{cell}.0" if int(cell) % 2 else f"{int(cell):E}"
        return {"true": "T", "false": "0", "": "NA"}.get(cell, cell.upper())

    def saved(rows):
        header, *body = rows
        lines = [["note", *(name.replace("_", " ").title() for name in header[::-1])]]
        lines += [["x", *map(respelled, row[::-1])] for row in body[::-1]]
        return [["Our results"], [], *lines[:2], [""] * len(lines[0]), *lines[2:], []]

    for file in list(files.glob("*.csv")):
        rewrite(file, saved, delimiter=";")
        file.rename(file.with_name(file.name.upper()))
    assert score(files)["complete"]


def changed(row, column, change):
    return lambda rows: [
        [change(cell) if (place, spot) == (row, column) else cell for spot, cell in enumerate(one)]
        for place, one in enumerate(rows)
    ]


@pytest.mark.parametrize(
    ("product", "change", "cause"),
    [
        ("cohort_index", changed(1, 2, lambda time: f"{time}.5"), "wrong base cohort"),
        ("cohort_index", lambda rows: [*rows, rows[1]], "wrong base cohort"),
        ("criterion_flags", changed(1, 2, lambda met: "" if met else "false"), "wrong flags"),
        ("eligibility", lambda rows: rows[:-1], "wrong eligibility"),
        ("criterion_counts", changed(1, 2, lambda count: int(count) + 1), "wrong counts"),
        ("attrition", lambda rows: rows[:1], "wrong attrition"),
        ("criterion_flags", changed(1, 2, lambda _: "maybe"), "invalid output"),
        ("cohort_index", changed(1, 2, lambda _: "noon"), "invalid output"),
        ("attrition", lambda rows: [row[:-1] for row in rows], "invalid output"),
        ("attrition", lambda _: [], "invalid output"),
    ],
)
def test_one_fault_scores_zero(score, files, product, change, cause):
    rewrite(files / f"{product}.csv", change)
    found = score(files)
    assert (found["complete"], found["cause"]) == (False, cause) and product in found["detail"]
    assert sum(not one["missing"] and not one["extra"] for one in found["agreement"].values()) == 4


def test_a_mismatch_shows_a_few_rows_and_what_to_check(built, command, score, files):
    assert score(files)["differing_rows"] == []
    assert score(files, copy=files)["differing_rows"]
    rewrite(files / "cohort_index.csv", lambda rows: [rows[0], *([one, "Other", time] for one, _, time in rows[1:])])
    patient = min(row[0] for row in list(csv.reader((files / "cohort_index.csv").read_text().splitlines()))[1:])
    said = command("bench", "score", files, "--protocol", PROTOCOL, "--patients", built("simple").settings.patients).out
    assert said.count("  missing: ") == said.count("  wrong: ") == 3
    assert f"missing: {patient}, " in said and f"wrong: {patient}, other, 20" in said
    assert all(
        words in " ".join(said.split()) for words in ("--patients", "--seed", "--clarified", "Enoxaparin, Heparin")
    )


def test_missing_output_scores_zero(score, files, tmp_path):
    (files / "eligibility.csv").unlink()
    (tmp_path / "empty").mkdir()
    assert score(files)["cause"] == score(tmp_path / "empty")["cause"] == "missing output"
