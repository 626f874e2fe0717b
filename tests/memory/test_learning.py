import json

import pytest
from scripted import BINDINGS, ORDERS, decision_in, doses, in_prose, play, propose, right_reply
from studies import WARFARIN, asked, contents, copy_of, document, edit, products

from vtharness import Study
from vtharness.cli.main import main
from vtharness.contracts import limits

CIRRHOSIS, UNREAD = "History of cirrhosis", "Whoever bleeds easily"
READ = "Any platelet count below 100 x 10^9/L in the 48 hours before time zero"
HEPARIN = "Heparin in the 60 days before time zero"
LACTATE = "Any lactate above 2 mmol/L in the 2 days before time zero"
CANARIES = ("Zebedee", "7741902", "1961-07-04", "4711", "quillfeather")


def learned(site):
    return (site.pack / "learned" / "SKILL.md").read_text()


def test_accepted_answers_are_not_asked_again_and_change_no_other_study(own_site, run, learn):
    first = run("first", WARFARIN, CIRRHOSIS, UNREAD, answers={"E1": "ordered", "E2": "use that list", "E3": READ})
    first.approve("Ann")
    before = contents(own_site.pack), contents(first.path)
    proposals = learn(first)["proposals"]
    assert sorted(one["facts"]["form"] for one in proposals) == ["list", "option", "rewording"]
    assert contents(own_site.pack) == before[0]

    learn(first, "--accept", "all", "--by", "Bea")
    assert "first, revision 2, q" in learned(own_site) and "by Ann on" in learned(own_site)
    assert contents(first.path) == before[1] and first.status().approval
    second = run("second", WARFARIN, CIRRHOSIS, UNREAD, accept_defaults=True)
    assert products(second) == products(first)
    assert "record: ordered (from a learned skill)" in second.report()
    assert all(one["id"] in second.report() for one in proposals)
    assert not learn(second)["proposals"]

    # The list is the concept's, and "ordered" was that criterion's alone.
    assert asked(run("third", HEPARIN, "Cirrhosis at any time before time zero")) == [("E1", "record")]

    assert main(["skills", "forget", str(own_site.pack), "--study", "first"]) == 0
    assert second.status().stale and first.status().approval
    assert [about for about, _ in asked(run("second", WARFARIN, CIRRHOSIS, UNREAD))] == ["E1", "E2", "E3"]


@pytest.mark.slow
def test_duplicates_merge_and_conflicts_wait_for_a_person(own_site, run, learn, tmp_path):
    first = run("first", WARFARIN)
    again, other = (copy_of(first, tmp_path / name) for name in ("again", "other"))
    for study, record in ((first, "given"), (again, "given"), (other, "ordered")):
        study.answer({"E1": record})
    learn(first, "--accept", "all")
    assert [one["status"] for one in learn(again, "--accept", "all")["proposals"]] == ["repeated"]
    assert learned(own_site).count("topic: record") == 1 and learned(own_site).count("study: ") == 2
    follower, kept = run("follower", WARFARIN), learned(own_site)

    (rival,) = learn(other, "--accept", "all")["proposals"]
    assert rival["status"] == "conflict" and "again, revision 2" in rival["conflicts"][0] and not rival["accepted"]
    assert "--replace" in learn(other, "--accept", rival["id"], code=2)
    assert learned(own_site) == kept
    learn(other, "--replace", rival["id"])
    assert asked(run("follower", WARFARIN, accept_defaults=True)) == [("E1", "record")] and not products(follower)


@pytest.mark.parametrize("is_large", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_no_patient_data_enters_a_skill(own_site, run, learn, monkeypatch, is_large):
    for number in range(12):
        own_site.add_drug(f"Y{number}", "2021-03-01", "Warfarin lock solution")
    if is_large:
        monkeypatch.setattr(limits, "COUNTED_PATIENTS", 1)
        for _ in range(1000):
            own_site.add_drug("X2", "2021-03-02", "Warfarin lock Zebedee")
    own_site.add_drug("X2", "2021-03-02", "Warfarin lock for Zebedee quillfeather 7741902")
    own_site.add("lab_results", "X2,X2-1,2021-03-04 18:00:00,7741902,3,mmol/L")
    edit(own_site.skill, "not_drug_words:", "suspect_drug_words: [lock]\nnot_drug_words:")
    labels = ("Zebedee rule", "Like quillfeather", "Case 4711", "Born 1961-07-04")
    unread = [f"{UNREAD}, take {place}" for place in range(len(labels))]
    study = run(
        "first",
        "Warfarin given in the 30 days before time zero",
        LACTATE,
        f"{UNREAD} like Zebedee, MRN 7741902",
        *unread,
        answers={"E1": "leave them out", "E2": "definition: lactate: tests with item codes 7741902", "E3": READ}
        | {f"E{place}": f"{label}: {READ}" for place, label in enumerate(labels, start=4)},
    )
    found = learn(study, "--accept", "all")
    assert sorted(one["facts"]["form"] for one in found["proposals"]) == ["option", "rewording"]
    assert len(found["not_learned"]) == 5 and "Warfarin lock solution" in learned(own_site)
    assert not [one for one in CANARIES if one in learned(own_site) + json.dumps(found)]


@pytest.mark.slow
def test_answers_about_names_and_cautions_hold_while_those_are_the_same(own_site, run, learn):
    own_site.add_drug("X2", "2021-03-02", "Warfarin lock")
    facts = "suspect_drug_words: [lock]\ncautions: {gaps: {says: Some wards lack doses., asks: true}}"
    edit(own_site.skill, "not_drug_words:", f"{facts}\nnot_drug_words:")
    first = run("first", "Warfarin given in the 30 days before time zero", answers={"E1": "keep", "source": "go on"})
    learn(first, "--accept", "all")
    later = "Warfarin given in the 90 days before time zero"
    assert not asked(run("second", later))
    own_site.add_drug("X1", "2021-03-02", "Warfarin line lock")
    edit(own_site.skill, "Some wards", "Most wards")
    assert sorted(asked(run("third", later))) == [("E1", "suspicious names of warfarin"), ("source", "gaps")]


@pytest.mark.slow
def test_only_a_persons_own_choices_are_proposed(run, learn, tmp_path):
    defaulted = run("defaulted", WARFARIN, accept_defaults=True)
    defaulted.save_answers(tmp_path / "saved.yaml")
    carried = Study.run(
        defaulted.revision.state.inputs.protocol,
        source=defaulted.revision.state.inputs.source,
        out=tmp_path / "carried",
        skills=defaulted.revision.state.inputs.packs,
        answers=tmp_path / "saved.yaml",
    )
    changed = run("changed", READ, UNREAD, answers={"E2": "waive"})
    changed.revise("E1", READ.replace("100", "50"))
    for study in (defaulted, carried, changed):
        found = learn(study)
        assert products(study) and not found["proposals"] and found["not_learned"]


@pytest.mark.slow
def test_a_convention_becomes_the_sites_only_when_widened(own_site, run, learn, monkeypatch, capsys):
    study = run("first", WARFARIN, "Platelets below 100 K/uL", answers={"E1": "ordered", "E2": "1"})
    record, window = (one["id"] for one in learn(study)["proposals"])
    assert "not widened" in learn(study, "--accept", "all", "--widen", window, code=2)
    replies = iter(["?", "w", ""])
    monkeypatch.setattr("builtins.input", lambda _: next(replies))
    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    assert main(["skills", "learn", str(study.path)]) == 0 and record in capsys.readouterr().out
    assert [one["status"] for one in learn(study)["proposals"]] == ["known", "new"]
    assert [topic for _, topic in asked(run("second", HEPARIN, "Platelets below 100 K/uL"))] == ["window of platelets"]

    own_site.skill.write_text(
        own_site.skill.read_text() + "\n## Eligibility\n\n```yaml\nchoices: {record: {use: given}}\n```\n"
    )
    assert "Edit that skill" in learn(study, "--replace", record, "--to", str(own_site.folder / "other"), code=2)


@pytest.mark.slow
def test_an_answer_that_overrules_a_skills_default_is_learned(own_site, tmp_path, capsys):
    edit(own_site.skill, "deaths: {use: until the horizon}", "deaths: {default: until the horizon}")
    text = document(inclusion=(), exclusion=()) + "\n## Outcome\nDeath within 30 days.\n"
    first = own_site.run(tmp_path / "first", text, threads=1)
    first.answer({"O1": "until the last discharge"})
    assert main(["skills", "learn", str(first.path), "--accept", "all"]) == 0
    assert 'default, "until the horizon"' in capsys.readouterr().out
    second = own_site.run(tmp_path / "second", text.replace("30", "90"), threads=1)
    assert not asked(second) and "observation of deaths: until the last discharge" in second.report()


@pytest.mark.slow
def test_records_that_last_until_one_horizon_are_asked_about_for_a_longer(own_site, learn, tmp_path):
    def run(days):
        text = document(inclusion=(), exclusion=()) + f"\n## Outcomes\n- Death within {days} days\n"
        text += "- Liver disease (ICD-10 K76) within 365 days\n" * (days == 90)
        return own_site.run(tmp_path / f"for{days}", text, threads=1)

    edit(own_site.skill, "deaths: {use: until the horizon}", "deaths: {default: until the horizon}")
    run(90).answer({"O1": "until the horizon"})
    assert "up to 90 days" in learn(Study(tmp_path / "for90"), "--accept", "all")["proposals"][0]["text"]
    assert not asked(run(30)) and asked(run(91)) == [("O1", "observation of deaths")]


@pytest.mark.slow
def test_a_sites_names_and_own_codes_reach_other_words(own_site, run, learn):
    for number in range(12):
        own_site.add("lab_results", f"Y{number},Y{number}-1,2021-03-04 18:00:00,L77,3,mmol/L")
        own_site.add_drug(f"Y{number}", "2021-03-01", "APX tablet")
        own_site.add_drug(f"Y{number}", "2021-03-05", "Heparin 5000 units")
    answers = {
        "E1": "definition: lactate: tests with item codes L77, in mmol/L",
        "E2": 'definition: apixaban: drugs named "APX tablet"',
        "E3": "ICD-10 K76",
    }
    first = run("first", LACTATE, "Apixaban given in the 30 days before time zero", CIRRHOSIS, answers=answers)
    anticoagulant = "An oral anticoagulant given in the 30 days before time zero"
    earlier = run("earlier", anticoagulant)
    assert sorted(one["scope"] for one in learn(first)["proposals"]) == ["concept", "concept", "words"]
    learn(first, "--accept", "all", "--widen", "all")
    later = (anticoagulant, "Cirrhosis in the 365 days before time zero", "Lactate measured before time zero")
    second = run("second", *later)
    assert not asked(second) and "ICD-10 K76" in second.report()
    flags = second.product("criterion_flags").to_pylist()
    assert [one["met"] for one in flags if (one["patient_id"], one["criterion_id"]) == ("Y0", "E1")] == [True]
    assert '"APX tablet"' in second.report() and not earlier.status().stale
    assert "APX" not in run("earlier", anticoagulant).report()


@pytest.mark.slow
def test_a_shipped_pack_is_overlaid(own_site, learn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own_site.protocol.write_text(document(exclusion=[WARFARIN]))
    study = Study.run(own_site.protocol, source=own_site.source, out="first")
    study.answer({"E1": "given"})
    assert "ships with vtharness" in learn(study, "--to", "demo-hospital", code=2)
    assert "only read" in learn(study, "--to", str(own_site.source / "memory"), code=2)
    packs = learn(study, "--accept", "all")["packs"]
    assert packs == ["demo-hospital", str(tmp_path / "demo-hospital-learned")]
    assert products(Study.run(own_site.protocol, source=own_site.source, out="second", skills=packs))


@pytest.mark.slow
def test_a_models_repaired_binding_is_not_asked_for_again(learn, tmp_path):
    site, seen = in_prose(tmp_path / "site"), []
    site.protocol.write_text(document(inclusion=(), exclusion=()))

    def reply(brief):
        seen.append(decision_in(brief))
        is_first_try = seen[-1] == "drug" and seen.count("drug") == 1
        return propose(bindings=[doses(table="no_such_table"), ORDERS]) if is_first_try else right_reply(brief)

    first = site.run(tmp_path / "first", reasoner="external", threads=1)
    play(first, reply=reply)
    (proposal,) = learn(first, "--accept", "all")["proposals"]
    assert list(proposal["facts"]["bindings"]) == [one["name"] for one in BINDINGS["drug"]]
    assert not first.status().stale
    seen[:] = ["drug"]
    second = site.run(tmp_path / "second", reasoner="external", threads=1)
    play(second, reply=reply)
    assert seen.count("drug") == 1 and "person" in seen and products(second) == products(first)
    assert proposal["id"] in second.report() and not second.status().stale
    assert not any(proposal["id"] in one.request.text for one in second.exchanges() if one.request)
