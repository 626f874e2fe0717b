import json

import duckdb
import pytest
from scripted import decision_in, look_up, play, right_reply
from studies import edit

from vtharness import Study
from vtharness.catalog.links import Links
from vtharness.catalog.probes import Probes
from vtharness.contracts import limits
from vtharness.knowledge.search import tokens
from vtharness.knowledge.skills import Section
from vtharness.reasoners.model import endpoint_forms, forms
from vtharness.sources.duck import DuckEngine
from vtharness.study.workspace import Workspace

FORMS = {form.__name__: form for form in (*forms.FORMS, *endpoint_forms.FORMS)}

CHAIN = """
CREATE TABLE mpi (pid INT PRIMARY KEY); INSERT INTO mpi FROM range(1000, 1050);
CREATE TABLE account (acct_no INT PRIMARY KEY, owner INT REFERENCES mpi (pid));
INSERT INTO account SELECT pid + 5000, pid FROM mpi;
CREATE TABLE contact AS SELECT acct_no + 5000 AS csn, acct_no FROM account;
CREATE TABLE event AS SELECT k, csn AS x7 FROM contact, range(3) t(k);
CREATE TABLE stale AS SELECT 1 AS k, acct_no + 777 AS acct_no FROM account;
CREATE TABLE renamed AS SELECT 1 AS k, pid AS member_id FROM mpi;
"""


@pytest.mark.parametrize(
    ("table", "skill", "path"),
    [
        ("account", "", ["declared"]),
        ("contact", "", ["same name", "declared"]),
        ("event", "Use `contact.csn = event.x7`.", ["skill", "same name", "declared"]),
        ("event", "", None),
        ("event", "Use `contact.acct_no = event.x7`.", None),
        ("stale", "", None),
        ("renamed", "", ["overlap only"]),
    ],
)
def test_paths_to_the_patient(table, skill, path, tmp_path):
    with duckdb.connect(tmp_path / "site.duckdb") as db:
        db.execute(CHAIN)
    engine, sections = DuckEngine(tmp_path / "site.duckdb"), [Section("s", "Grounding", skill, (), prose=skill)]
    tables = {one.name: one for one in engine.catalog()}
    found = Links(tables, ("mpi", "pid"), sections, Probes(engine, Workspace(tmp_path / "none"))).paths(table)
    assert [[link.basis for link in one] for one in found] == [path] * bool(path)


@pytest.mark.slow
def test_a_brief_stays_in_its_budget_at_1024_wide_tables_with_long_skills_and_look_ups(own_prose, tmp_path):
    wordy = "The medication dose of the patient, as the laboratory result has it. " * 6
    with duckdb.connect(tmp_path / "site.duckdb") as db:
        db.execute("BEGIN")
        for file in own_prose.source.iterdir():
            db.execute(f"CREATE TABLE {file.stem} AS FROM read_csv(?, all_varchar = true)", [str(file)])
        wide = ", ".join(f"zq_{place}_x TEXT" for place in range(400))
        db.execute(f"CREATE TABLE drug_dose_medication (person TEXT, {wide})")
        db.execute(f"COMMENT ON TABLE drug_dose_medication IS '{wordy}'")
        db.execute("".join(f"COMMENT ON COLUMN drug_dose_medication.zq_{place}_x IS '{wordy}';" for place in range(60)))
        db.execute(
            "".join(f"CREATE TABLE zz_{place}_med (person TEXT, drug TEXT);" for place in range(1017)) + "COMMIT"
        )
    for place in range(12):
        skill = own_prose.pack / f"billing-{place}" / "SKILL.md"
        skill.parent.mkdir()
        skill.write_text(
            f"---\nname: billing-{place}\ndescription: Drug charges.\n---\n## Grounding\n" + f"{wordy}\n\n" * 30
        )
    edit(own_prose.skill, "description: The", "description: Drug doses, orders and medication in the")
    options = {"source": tmp_path / "site.duckdb", "skills": [own_prose.pack], "reasoner": "external"}
    study = Study.run(own_prose.protocol, out=tmp_path / "study", **options)
    brief = play(study, "drug").text
    assert "1,024 tables" in brief and "drug_chart.person = people.person" in brief and "did not fit" in brief
    for reply in [look_up(*[("describe_table", "drug_dose_medication")] * 4)] * 2 + [{"padding": "zq_1 " * 9_000}]:
        assert decision_in(study.submit(json.dumps(reply)).text) == "drug"
    assert play(study, reply=right_reply).waits_for == "nothing"
    sizes = [
        tokens(one.request.text + json.dumps(forms.schema(FORMS[one.request.form]), separators=(",", ":")))
        for one in study.exchanges()
        if one.request
    ]
    assert 8_000 < max(sizes) < limits.BRIEF_TOKENS
