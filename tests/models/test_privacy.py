"""Canaries in the data must reach no request, whatever a model looks up."""

import json
import re

import duckdb
import pytest
from scripted import decision_in, doses, look_up, play, propose, reword, right_reply
from studies import WARFARIN, document, edit

from vtharness import Study, VtharnessError
from vtharness.catalog import privacy
from vtharness.catalog.boundary import Boundary
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.selection import Shown
from vtharness.sources.duck import DuckEngine
from vtharness.study.workspace import Workspace

# Every identifying cell holds CANARY or 7357, and every date is in 1987.
LEAK = re.compile("canary|7357|1987", re.IGNORECASE)
HOSPITAL = """
CREATE TABLE people AS SELECT 'CANARY' || (7357000 + n) AS person, DATE '1987-01-01' + n::INT % 3 AS born, 'F' AS sex,
  NULL::DATE AS died, 'Canaryson' || greatest(n, 14) AS c1, 'Canary' || n % 2 AS last_name FROM range(60) t(n);
CREATE TABLE drug_chart AS SELECT person, 'S7357' || person AS stay,
  TIMESTAMP '1987-03-05 09:00' + INTERVAL (k) DAY AS charted,
  CASE WHEN k = 0 AND person < 'CANARY7357010' THEN 'Heparin canary placebo'
    WHEN person < 'CANARY7357030' THEN 'Heparin' ELSE 'Enoxaparin' END AS drug,
  'given' AS outcome, 'Dr Canary' AS signed_by, 7357 AS ward_id, strftime(charted, '%d/%m/%Y') AS c2, 19870305 AS c3,
  'The canary was seen on the ward today and is doing well' AS c4, 735712345 AS c5, 'canary@example.org' AS c6,
  CASE WHEN person = 'CANARY7357001' THEN 'Canary' END AS c7,
  CASE WHEN person < 'CANARY7357011' THEN 'eleven' END AS c8, 'Canary' AS c9, 'Canary' AS hush,
  'Canary' AS OrderingPhysician, 'Canary' AS EnteredBy, 47357 AS admit_day, '1987-03' AS c10
FROM people, range(15) t(k);
COMMENT ON COLUMN drug_chart.c9 IS 'Name of the patient, as for MRN 7357001 on 1987-03-05';
CREATE TABLE drug_orders AS SELECT person, stay, charted, drug FROM drug_chart;
CREATE TABLE by_stay AS SELECT stay, if(person = 'CANARY7357001', 'Canary', 'usual') AS c1 FROM drug_chart;
CREATE TABLE stays AS SELECT DISTINCT stay, person FROM drug_chart;
CREATE TABLE loose AS SELECT n, 'Canary' AS c1 FROM range(50) t(n);
CREATE TABLE routes AS SELECT 'rare route' AS route;
CREATE TABLE locked AS SELECT person AS canary_column FROM people;
CREATE TABLE "export_7357001" AS SELECT 1 AS c1;
CREATE TYPE names AS ENUM ('Canary'); CREATE TABLE typed AS SELECT 'Canary'::names AS c1;
"""


@pytest.fixture
def source(own_prose, tmp_path):
    edit(
        own_prose.skill, "metadata:\n", "metadata:\n  dictionaries: routes people\n  withheld: locked drug_chart.hush\n"
    )
    with duckdb.connect(tmp_path / "site.duckdb") as db:
        db.execute(HOSPITAL)
    return tmp_path / "site.duckdb"


@pytest.fixture
def boundary(source, own_prose, tmp_path):
    return Boundary(DuckEngine(source), load_library([str(own_prose.pack)]), Workspace(tmp_path / "none"))


def test_no_look_up_of_any_column_shows_a_canary(boundary, source):
    told = [boundary.overview("canary export typed", Shown(), 9_000, None), boundary.find("locked export")]
    for table in DuckEngine(source).catalog():
        told.append(boundary.describe(table.name, Shown(), None))
        for column in table.columns:
            told += [boundary.values(table.name, column.name, words) for words in ("", "can")]
            told.append(boundary.join(table.name, column.name, "people", "person"))
    assert [text for text in told if LEAK.search(text)] == []


def test_what_eleven_patients_share_is_shown_and_so_is_a_dictionary(boundary):
    assert '"Heparin" (about 30)' in boundary.values("drug_chart", "drug")
    assert '"eleven" (11 to 20)' in boundary.values("drug_chart", "c8")
    assert '"usual" (about 60)' in boundary.values("by_stay", "c1")
    assert "rare route" in boundary.values("routes", "")
    assert 'outcome (category, "given")' in boundary.overview("drug chart", Shown(), 9_000, None)


def test_none_and_ten_read_alike(boundary):
    assert {privacy.count(number) for number in range(11)} == {"under 11"} != {privacy.count(11)}
    assert boundary.values("drug_chart", "drug", "placebo") == boundary.values("drug_chart", "drug", "nowhere")
    assert privacy.share(99, 100) == privacy.share(100, 100)


def test_without_a_declared_patient_no_value_is_shown(source, own_prose, tmp_path):
    edit(own_prose.skill, "  patient: people.person\n", "")
    boundary = Boundary(DuckEngine(source), load_library([str(own_prose.pack)]), Workspace(tmp_path / "none"))
    assert "Withheld" in boundary.values("drug_chart", "drug")


@pytest.mark.parametrize("first", ["Canary,1987-03-05,Sexton", "P7357,Canary,HIV positive"])
def test_a_file_with_no_header_is_not_described(first, own_prose, tmp_path):
    (own_prose.source / "extract.csv").write_text(first + "\nOther,1950-01-01,M\n")
    boundary = Boundary(DuckEngine(own_prose.source), load_library([str(own_prose.pack)]), Workspace(tmp_path / "none"))
    assert not LEAK.search(
        boundary.overview("extract", Shown(), 9_000, None) + boundary.describe("extract", Shown(), None)
    )


@pytest.mark.parametrize("reasoner", ["anthropic:a-model", "openai:a-model"])
def test_no_request_of_a_whole_study_holds_a_canary_and_rare_spellings_still_match(
    reasoner, source, own_prose, server, tmp_path
):
    own_prose.protocol.write_text(document(exclusion=[WARFARIN]))
    server.upsets["drug"] = [
        look_up(*(("frequent_values", "drug_chart", column) for column in ("drug", "c4", "c7", "person"))),
        propose(bindings=[doses(time="CAST(person AS TIMESTAMP)")]),
        propose(bindings=[doses(name="hush")]),
    ]
    options = {"source": source, "skills": [own_prose.pack], "out": tmp_path / "study", "reasoner": reasoner}
    study = Study.run(own_prose.protocol, **options)
    assert any("Heparin canary placebo" in one.text for one in study.questions())
    agents_view = study.brief().text
    assert "Only a person" in agents_view and "no match" not in agents_view
    assert not LEAK.search(agents_view + json.dumps([one["body"] for one in server.requests]))


@pytest.mark.slow
def test_no_generated_covariate_reaches_a_brief(own_prose, tmp_path):
    people = [line.split(",")[0] for line in (own_prose.source / "people.csv").read_text().splitlines()[1:]]
    for person in people[::2]:
        own_prose.add("problems", f"{person},,2001-01-01 12:00:00,Z73.57")
    words = "Covariates: all conditions at any time before time zero"
    text = f"{document((), ())}\n## Outcome\nDeath within 30 days\n"
    study = own_prose.run(tmp_path / "study", text, reasoner="external", accept_defaults=True)
    replies = {words: reword(words), "observation_period": propose(bindings=[])}

    def reply(brief):
        return replies.get(decision_in(brief)) or right_reply(brief)

    play(study, reply=reply)
    study.revise("analysis", words)
    last = play(study, reply=reply)
    (table,) = (one for one in study.export(tmp_path / "tables") if one.stem == "generated_covariates")
    told = [last.text, *(one.request.text for one in study.exchanges() if one.request)]
    assert re.search(r"Z73\.?57", table.read_text()) and not re.search(r"Z73\.?57", "".join(told))


def test_an_error_from_the_source_is_withheld_from_an_agent(own_prose, tmp_path):
    study = own_prose.run(tmp_path / "study", reasoner="external")
    play(study, "platelets")
    own_prose.source.rename(tmp_path / "moved")
    with pytest.raises(VtharnessError, match="withheld from agents") as raised:
        play(study)
    assert str(tmp_path) not in str(raised.value)
    (tmp_path / "moved").rename(own_prose.source)
    assert own_prose.run(study.path, reasoner="external").revision.state.results
