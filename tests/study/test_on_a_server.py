"""A server's fingerprints say nothing of its rows. The one here is a folder behind an address."""

import json
from types import SimpleNamespace

import pytest
from studies import LIVER, OLDER, PLATELETS, edit, exported, products

from vtharness import InputError, Study, VtharnessError, sources
from vtharness.cli.main import main
from vtharness.contracts.base import digest
from vtharness.contracts.errors import AccessError
from vtharness.contracts.progress import Notice
from vtharness.report import reads
from vtharness.sources.duck import DuckEngine

ADDRESS = "mock://hospital"


class _Served(DuckEngine):
    def fingerprint(self, table):
        return digest(sorted(self.columns(table) or ()))


@pytest.fixture
def server(own_site, tmp_path, monkeypatch):
    def connect(_source, resources):
        if not server.is_up:
            raise InputError("The server is down.")
        return _Served(own_site.source, resources)

    def run(source=ADDRESS, **options):
        given = {"out": tmp_path / "study", "skills": [own_site.pack], "progress": server.said.append}
        return Study.run(own_site.protocol, source=source, **given, **options)

    server = SimpleNamespace(is_up=True, said=[], locate=str, connect=connect, run=run)
    monkeypatch.setattr(sources, "_server_of", lambda _: server)
    return server


def patients(study):
    return {row[0] for row in products(study)["cohort_index"]}


def test_a_revision_shows_what_it_reused_until_a_refresh_reads_everything(server, own_site, tmp_path):
    study = server.run()
    (first,) = study.status().reads
    assert "Building the base cohort: reading drug_chart" in server.said
    assert not exported(study, tmp_path / "once")["mixed_reads"]
    own_site.add_drug("X3", "2021-04-01", "Heparin under a new name")
    assert server.run().revision.number == 1
    assert [one for one in server.said if isinstance(one, Notice) and "Reused" in one and "the base cohort" in one]

    study.revise("I1", OLDER)
    earlier, later = study.status().reads
    assert (earlier.at, later.parts) == (first.at, ("I1",))
    assert {"the base cohort", "E1", "E2"} < set(earlier.parts)
    assert earlier.parts[0] == "the names and codes (doses, labs, problems)"
    assert "X3" not in patients(study)
    said = reads.block(study.status().reads)
    assert said in study.report() and len(said.splitlines()) <= 2
    assert "at 2 different times, over " in said and "--refresh" in said
    assert 'id="mixed"' in study.write_report().read_text()
    stated = exported(study, tmp_path / "twice")
    assert stated["mixed_reads"] and stated["reads"][1]["parts"] == ["I1"]

    study.revise("I1", "Aged 40 or older")
    assert study.status().reads == (first,)
    (latest,) = server.run(refresh=True).status().reads
    assert latest.at > later.at and "X3" in patients(study)
    assert study.undo().state.manifest.reads == (first,)


@pytest.mark.slow
def test_another_server_with_the_same_columns_is_read_afresh(server, own_site):
    server.run()
    own_site.add_drug("X3", "2021-04-01", "Heparin 5000 units")
    assert "X3" in patients(server.run("mock://elsewhere"))


@pytest.mark.slow
def test_a_replay_says_that_the_data_has_changed(server, own_site):
    study = server.run()
    study.replay()
    own_site.add_drug("X3", "2021-04-01", "Heparin 5000 units")
    with pytest.raises(VtharnessError, match=r"cohort_index.* The data has changed since it was read from the server"):
        study.replay()


@pytest.mark.slow
def test_a_patient_is_not_explained_by_rows_that_did_not_decide(server, own_site):
    study = server.run()
    patient = next(row[0] for row in products(study)["eligibility"] if row[2])
    with pytest.warns(UserWarning, match="mock://elsewhere is not read"):
        assert Study(study.path, source="mock://elsewhere").explain(patient).criteria[0].met
    people = own_site.source / "people.csv"
    people.write_text("".join(line for line in people.open() if not line.startswith(f"{patient},")))
    with pytest.raises(VtharnessError, match="rows have changed since I1 was assessed"):
        study.explain(patient)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [VtharnessError, AccessError])
def test_a_lost_connection_is_not_kept_as_a_scenario_that_cannot_be_computed(server, own_site, monkeypatch, fault):
    def lost(*_):
        raise fault("The connection was lost.")

    edit(own_site.protocol, "a dose of heparin is given", "heparin")
    edit(own_site.protocol, "a dose of enoxaparin is given", "enoxaparin")
    edit(own_site.protocol, "The first dose of either drug.", "The first use of either drug.")
    study = server.run(accept_defaults=True)
    with monkeypatch.context() as patch, pytest.raises(VtharnessError, match="was lost"):
        patch.setattr(_Served, "query", lost)
        study.sensitivity()
    assert not any(one.not_computed for one in study.sensitivity().scenarios)


@pytest.mark.slow
def test_each_sensitivity_analysis_reads_the_server_and_says_so(server, own_site):
    edit(own_site.protocol, "a dose of heparin is given", "heparin")
    edit(own_site.protocol, "a dose of enoxaparin is given", "enoxaparin")
    edit(own_site.protocol, "The first dose of either drug.", "The first use of either drug.")
    study = server.run(accept_defaults=True)
    first = study.sensitivity()
    own_site.add_drug("X3", "2021-04-01", "Heparin 5000 units")
    server.said.clear()
    second = study.sensitivity()
    assert second != first and second.scenarios[0] == first.scenarios[0]
    then = reads.moment(study.status().reads[0].at)
    assert any(isinstance(one, Notice) and f"may have changed since {then}" in one for one in server.said)


@pytest.mark.slow
def test_a_study_is_read_and_approved_with_the_server_down(server, own_site, tmp_path, capsys):
    study = server.run()
    study.revise("I1", OLDER)
    server.is_up = False

    def shown(command, *rest):
        assert main([command, str(study.path), *map(str, rest)]) == 0
        return " ".join(capsys.readouterr().out.split())

    for words in (["status"], ["approve", "--by", "Ann"], ["export", "--to", tmp_path / "out"]):
        assert "Not checked: The server was not asked. Its data may have changed since it was read at" in shown(*words)
    assert "2 different times" in shown("report") and "I1: changed" in shown("diff")
    assert shown("log").count("Reused, and not read from the server again") == 1
    edit(own_site.protocol, LIVER, LIVER.replace("K77", "K76"))
    stale = json.loads(shown("status", "--json"))["stale"]
    assert "flags of E2" in stale and "flags of E1" not in stale
    edit(own_site.protocol, PLATELETS, "A warfarin order in the 30 days before time zero")
    assert "products" in study.status().stale
