"""`skills check` finds each kind of drift, and nothing where there is none."""

import json
import re
import shutil
from contextlib import closing

import duckdb
import pytest

from vtharness import sources
from vtharness.cli.main import main
from vtharness.knowledge.packs import load_library
from vtharness.onboarding.checking import baseline, check, write_baseline

SITE = """
CREATE TABLE people AS SELECT 7357000 + n AS person, 'F' AS sex FROM range(60) t(n);
CREATE TABLE stays AS SELECT person + 100 AS stay, person FROM people;
CREATE TABLE labs AS SELECT stay, '1987-03-05' AS taken, test, 1.5 AS amount, unit,
  CASE WHEN person = 7357001 THEN 'canary' WHEN person % 2 = 0 THEN 'final' ELSE 'cancelled' END AS status
FROM stays, (VALUES ('CREA', 'mg/dL'), ('PLT', '10^9/L')) t(test, unit);
CREATE TABLE problems AS SELECT person, DATE '1987-03-05' AS noted, 'I' || (10 + person % 9) AS icd FROM people;
"""
SKILL = """---
name: site
description: A site.
metadata: {patient: people.person}
---
## Grounding
```yaml
bindings:
  labs:
    kind: measurement
    table: labs
    systems: [local]
    steps: [{join: stays, match: stays.stay = stay, required: true}, {where: status = 'final'}]
    fields: {patient: stays.person, time: taken, code: test, value: amount, unit: unit}
  problems: {kind: diagnosis, table: problems, systems: [ICD10CM], fields: {patient: person, time: noted, code: icd}}
holds:
  labs: {creatinine: {codes: [CREA]}, platelets: {codes: [PLT]}}
```
"""


def checked(source, packs, earlier=None):
    with closing(sources.connect(source)) as engine:
        return check(engine, load_library(packs), earlier)[0]


def changed(site, folder, statements):
    shutil.copytree(site, folder, dirs_exist_ok=True)
    with duckdb.connect(folder / "site.duckdb") as db:
        db.execute(statements)
    return folder / "site.duckdb"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "pack/site").mkdir(parents=True)
    (folder / "pack/site/SKILL.md").write_text(SKILL)
    with duckdb.connect(folder / "site.duckdb") as db:
        db.execute(SITE)
    with closing(sources.connect(folder / "site.duckdb")) as engine:
        write_baseline(folder / "pack", engine, load_library([str(folder / "pack")]))
    return folder


def test_the_baseline_keeps_common_values_and_no_canary(site):
    text = (site / "pack" / baseline.NAME).read_text()
    assert "cancelled" in text and not re.search("canary|7357|1987", re.sub('"definition": .*', "", text))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "topic", "words", "without_baseline"),
    [
        ("DROP TABLE problems", "table", "problems", True),
        ("ALTER TABLE labs DROP unit", "column", "unit", True),
        ("ALTER TABLE labs RENAME taken TO taken_at", "column", "taken_at", True),
        ("ALTER TABLE problems ALTER noted TYPE TIMESTAMP", "type", "was DATE", False),
        ("UPDATE labs SET taken = 'canary' WHERE stay = 7357102", "cast", "labs.taken", True),
        ("UPDATE labs SET status = 'amended' WHERE stay % 4 = 0", "values", '"amended"', False),
        ("UPDATE labs SET status = 'canary too' WHERE stay = 7357102", "values", "2 of under 11", False),
        ("UPDATE labs SET status = 'final' WHERE status = 'cancelled'", "values", '"cancelled"', False),
        ("UPDATE labs SET unit = 'umol/L' WHERE test = 'CREA' AND stay % 4 = 0", "units", "CREA in umol/L", False),
        ("UPDATE labs SET unit = 'furlongs' WHERE test = 'CREA'", "units", "furlongs", True),
        ("UPDATE labs SET test = 'CR2' WHERE test = 'CREA'", "codes", "creatinine", False),
        ("UPDATE labs SET test = test || '2'", "codes", "creatinine", True),
        ("UPDATE problems SET icd = '428.0' WHERE person % 3 = 0", "code system", "ICD9CM", True),
        ("DELETE FROM stays WHERE stay % 5 = 0", "overlap", "to 80%", False),
        ("UPDATE stays SET stay = stay + 1000 WHERE stay % 5 > 0", "overlap", "20%", True),
        ("UPDATE problems SET person = person + 1000", "overlap", "patient's table", True),
        ("INSERT INTO stays SELECT * FROM stays WHERE stay % 2 = 0", "fan-out", "1.5", True),
        ("UPDATE labs SET amount = NULL WHERE stay % 4 = 0", "rows", "field value", False),
        ("CREATE TABLE labs_2 AS FROM labs", "table", "labs_2", False),
    ],
)
def test_each_kind_of_drift(site, tmp_path, change, topic, words, without_baseline):
    source, earlier = changed(site, tmp_path, change), baseline.read(site / "pack" / baseline.NAME)
    found = checked(source, [str(site / "pack")], earlier)
    levels = {one.level for one in found if one.topic == topic and words in f"{one.about} {one.text}"}
    # Errors come from the pack alone.
    assert "error" in levels if without_baseline else "drift" in levels
    assert not re.search("canary|7357|1987", str(found))


def test_more_rows_of_the_same_are_no_drift(site, tmp_path):
    source = changed(site, tmp_path, "INSERT INTO labs FROM labs; INSERT INTO problems FROM problems")
    assert checked(source, [str(site / "pack")], baseline.read(site / "pack" / baseline.NAME)) == []


@pytest.mark.slow
def test_rows_are_read_through_the_preparation_steps(site, tmp_path):
    source = changed(site, tmp_path, "INSERT INTO stays FROM stays")
    steps = (
        "- {name: once, step: drop duplicates, table: stays, key: [stay]}\n"
        "- {name: terms, step: map names, table: labs, column: test, names: {CREA: creatinine, PLT: platelets}}\n"
    )
    (tmp_path / "pack/site/SKILL.md").write_text(f"{SKILL}## Preparation\n```yaml\nsteps:\n{steps}```\n")
    assert [one.topic for one in checked(source, [str(tmp_path / "pack")])] == ["values"]


def test_exit_codes_and_accepting_a_change(site, tmp_path, capsys):
    source = changed(site, tmp_path, "UPDATE labs SET status = 'amended' WHERE stay % 4 = 0")
    command = ["skills", "check", str(source), "--skills", str(tmp_path / "pack")]
    assert main([*command, "--json"]) == 1
    assert [one["topic"] for one in json.loads(capsys.readouterr().out)["findings"]] == ["values"]
    assert (main([*command, "--accept"]), main(command)) == (0, 0)
    (tmp_path / "pack" / baseline.NAME).write_text("{")
    assert main(command) == 2 and "--accept" in capsys.readouterr().err


def test_a_site_may_accept_that_it_never_had_a_table_but_not_that_it_lost_one(site, tmp_path):
    source = changed(site, tmp_path, "DROP TABLE problems")
    command = ["skills", "check", str(source), "--skills", str(tmp_path / "pack")]
    assert main([*command, "--accept"]) == 1
    (tmp_path / "pack" / baseline.NAME).unlink()
    assert [main([*command, "--accept"]), main(command)] == [0, 0]


def test_list_and_show(site, capsys):
    assert main(["skills", "list", str(site / "pack")]) == 0
    assert "site (Grounding): A site." in capsys.readouterr().out
    assert main(["skills", "show", "demo-hospital", "--role", "endpoint"]) == 0
    assert "register" in (shown := capsys.readouterr().out) and "drug_chart" not in shown
    assert main(["skills", "show", "demo-hospital", "--skill", "absent"]) == 2


@pytest.mark.samples
@pytest.mark.parametrize(("name", "pack"), [("mimic-iv-demo", "mimic-iv"), ("eunomia", "omop")])
def test_a_shipped_pack_fits_its_sample(sample, name, pack):
    assert [one for one in checked(sample(name), [pack]) if one.level != "note"] == []


@pytest.mark.slow
def test_a_preparation_step_since_the_baseline_hides_no_drift(site, tmp_path):
    source = changed(site, tmp_path, "UPDATE labs SET unit = 'umol/L' WHERE test = 'CREA'")
    steps = "steps: [{name: once, step: drop duplicates, table: labs, key: [stay, test, status]}]"
    (tmp_path / "pack/site/SKILL.md").write_text(f"{SKILL}\n## Preparation\n```yaml\n{steps}\n```\n")
    packs, earlier = [str(tmp_path / "pack")], baseline.read(site / "pack" / baseline.NAME)
    assert "units" in {one.topic for one in checked(source, packs, earlier) if one.level == "drift"}
    assert [one for one in checked(site / "site.duckdb", packs, earlier) if one.level == "drift"] == []
