"""A change marks and recomputes exactly what depends on it."""

import pytest
from studies import AGE, LIVER, OLDER, PLATELETS, document, edit, exported, products, statements, tables_read

from vtharness.contracts.errors import VtharnessError

ALL_FLAGS = {"flags of I1", "flags of E1", "flags of E2"}


def test_a_first_run_is_seen_reading_its_tables_and_a_second_reads_none(site, tmp_path):
    with statements() as first:
        study = site.run(tmp_path / "study")
    assert tables_read(first) == {"drug_chart", "people", "lab_results", "problems"}
    with statements() as second:
        site.run(study.path)
        assert study.status().stale == {}
    assert second == []
    assert study.revision.number == 1


def test_refresh_reads_everything_again(site, study):
    before = products(study)
    with statements() as seen:
        site.run(study.path, refresh=True)
    assert tables_read(seen) == {"drug_chart", "people", "lab_results", "problems"}
    assert products(study) == before


def test_revising_one_criterion_recomputes_neither_the_base_cohort_nor_another(study):
    with statements() as seen:
        revision = study.revise("E1", PLATELETS.replace("150", "200"))
    assert (len(seen), tables_read(seen)) == (1, {"lab_results"})
    assert list(revision.redone) == ["reading of E1", "plan of E1", "flags of E1", "products"]


def test_another_criterion_on_the_same_table_is_not_recomputed(study):
    with statements() as seen:
        study.revise("exclusion", "History of hypertension (ICD-10 I10)")
    assert tables_read(seen) == {"problems"}
    assert any("I10" in statement for statement in seen)
    assert not any("K70" in statement for statement in seen)


def test_moving_removing_and_undoing_read_nothing(study):
    with statements() as seen:
        assert list(study.revise("E2", before="E1").redone) == ["products"]
        assert list(study.revise("E1", remove=True).redone) == ["products"]
        study.undo()
    assert seen == []
    assert [one.id for one in study.contracts().eligibility.criteria] == ["I1", "E2", "E1"]


def test_an_answer_redoes_only_its_own_criterion(waiting):
    with statements() as seen:
        revision = waiting.answer({"E1": "ordered"})
    assert list(revision.redone) == ["plan of E1", "flags of E1", "products"]
    assert tables_read(seen) <= {"drug_orders"}


def test_status_after_each_edit_of_the_protocol(own_site, tmp_path):
    study = own_site.run(tmp_path / "study")

    def stale_with(text):
        own_site.protocol.write_text(text)
        with statements() as seen:
            found = study.status().stale
        assert seen == []
        return found

    assert stale_with(document([OLDER])) == {
        "reading of I1": "its words changed",
        "plan of I1": "depends on reading of I1",
        "flags of I1": "depends on plan of I1",
        "products": "depends on flags of I1",
    }
    assert set(stale_with(document([AGE, "Female"]))) == {"reading of I2", "plan of I2", "flags of I2", "products"}
    assert set(stale_with(document(exclusion=[LIVER, PLATELETS]))) == {"products"}
    assert set(stale_with(document(exclusion=[LIVER]))) == {"products"}
    assert stale_with(document().replace("\n\n", "\n\n\n")) == {}
    assert set(stale_with(document().replace("a dose of heparin is given", "heparin is given"))) >= {"reading of arm2"}
    assert stale_with(document()) == {}


def test_status_after_each_edit_of_a_skill(own_site, tmp_path):
    study = own_site.run(tmp_path / "study")
    edit(own_site.skill, "A flush is not a systemic drug.", "A flush only keeps a line open.")
    edit(own_site.skill, "end: departed, ", "")
    assert study.status().stale == {}

    edit(own_site.skill, "table: problems\n", "table: problems\n    steps: [{where: icd10 <> 'K76.0'}]\n")
    grounding = "grounding of the diagnosis liver disease (K70-K77)"
    stale = study.status().stale
    assert list(stale) == [grounding, "plan of E2", "flags of E2", "products"]
    assert stale[grounding] == "skills changed"

    with statements() as seen:
        own_site.run(study.path)
    assert tables_read(seen) == {"problems"}
    assert list(study.revision.redone) == list(stale)
    assert ("X2", "E2", False, True) in [row[:4] for row in products(study)["criterion_flags"]]


def test_status_after_each_change_of_a_table(own_site, tmp_path):
    study = own_site.run(tmp_path / "study")
    own_site.add("stays", "X1-1,X1,2021-03-01 07:00:00,2021-03-09 07:00:00")
    assert study.status().stale == {}

    own_site.add("lab_results", "X1,X1-1,2021-03-05 06:00:00,PLT,40,10^9/L")
    grounding = "grounding of the measurement platelets"
    stale = study.status().stale
    assert list(stale) == [grounding, "plan of E1", "flags of E1", "products"]
    assert stale[grounding] == "table lab_results changed"

    with statements() as seen:
        own_site.run(study.path)
    assert tables_read(seen) == {"lab_results"}
    assert study.diff().patients == {"ceased to be eligible": 1}

    own_site.add_drug("X3", "2021-03-05", "Heparin 5000 units")
    drugs = {"grounding of the drug enoxaparin", "grounding of the drug heparin"}
    assert set(study.status().stale) == {*drugs, "plan of the cohort", "base cohort", *ALL_FLAGS, "products"}


def test_a_revision_after_the_data_changed_does_not_mix_old_results_with_new(own_site, tmp_path):
    study = own_site.run(tmp_path / "study")
    own_site.add_drug("X3", "2021-03-05", "Heparin 5000 units")
    own_site.add("problems", "X1,X1-1,2020-06-01 12:00:00,K70.30")
    study.revise("I1", OLDER)
    assert products(study) == products(own_site.run(tmp_path / "fresh", document([OLDER])))


def test_stale_products_are_never_shown_as_current(own_site, tmp_path):
    study = own_site.run(tmp_path / "study")
    study.approve("Ada")
    own_site.add("problems", "X1,X1-1,2020-06-01 12:00:00,K70.30")
    assert study.status().approval is None
    assert "stale" in study.report().lower()
    with pytest.warns(UserWarning, match="stale"):
        study.product("eligibility")
    with pytest.warns(UserWarning, match="stale"):
        stated = exported(study, tmp_path / "export")
    assert "products" in stated["stale"] and not stated["approved"]
    with pytest.raises(VtharnessError, match="stale"):
        study.approve("Ada")
    with pytest.raises(VtharnessError, match="problems has changed"):
        study.explain("X1")


def test_status_says_what_it_could_not_check(own_site, tmp_path):
    study = own_site.run(tmp_path / "study", document([], []))
    study.path.with_suffix(".md").unlink()
    own_site.source.rename(tmp_path / "elsewhere")
    protocol, source = study.status().unchecked
    assert "study.md" in protocol and "hospital" in source
