"""The loop, through the pages' own forms."""

import io
import zipfile

import pytest
from studies import ARMS, LIVER, OLDER, PLATELETS, WARFARIN, contents, document, edit, statements, with_analysis

from vtharness import Study, VtharnessError
from vtharness.knowledge import packs
from vtharness.study.store import Store
from vtharness.web import desk

TABS = ("", "/questions", "/patients", "/results", "/history", "/history/1", "/approval", "/downloads", "/passages/E1")


def test_an_answer_changes_nothing_until_it_is_confirmed(browser, waiting):
    (question,) = waiting.questions()
    assert "Age at time zero, in completed years, is at least 40" in browser.get("/studies/waiting").text
    assert all(browser.get(f"/studies/waiting{tab}").status == 200 for tab in TABS)
    page, before = browser.get("/studies/waiting/questions"), contents(waiting.path)
    effects = [[int(one.text) for one in option.select("b")] for option in page.soup.select(".option")]
    assert effects == [list(question.counts[one].values()) for one in question.options]
    assert "at least one question" in page.submit("/answer").text
    preview = page.submit("/answer", {f"option:{question.id}": "2"})
    assert contents(waiting.path) == before
    assert "saved, as revision 2" in preview.confirm().text
    assert [one.text for one in waiting.revision.state.answered] == ["ordered"]
    remaining = waiting.revision.state.results.steps[-1].remaining
    assert preview.cells("#eligible") == [[arm, str(count)] for arm, count in remaining.items()]
    assert "saved, as revision 2" in preview.confirm().text
    assert (waiting.revision.number, waiting.revision.by) == (2, "Ada")


def test_an_outdated_edit_is_refused_with_the_difference(browser, study):
    edit_page, approval = browser.get("/studies/study/passages/I1"), browser.get("/studies/study/approval")
    preview = edit_page.submit("/revise", text="Aged 50 or older")
    study.revise("I1", OLDER, by="Bo")
    history = browser.get("/studies/study/history")
    refusals = [
        preview.confirm(),
        edit_page.submit("/revise", text="Aged 55 or older"),
        approval.submit("/approve", by="A"),
    ]
    for page in refusals:
        assert page.status == 409
        assert "Revision 2, by Bo" in page.text
        assert (page.soup.select_one("del").text, page.soup.select_one("ins").text) == ("40", "65")
    assert browser.get(refusals[1].soup.select_one("a.button")["href"]).soup.textarea.text == "Aged 55 or older"
    left = study.changed_patients()["patient_id"].to_pylist()
    assert [row[0] for row in history.submit("/compare", earlier=1, later=2).cells(".moved")] == left
    study.undo()
    assert history.submit("/undo").status == 409
    assert (study.revision.number, study.approvals()) == (3, [])


@pytest.mark.slow
def test_a_change_that_would_differ_from_its_preview_is_refused_and_the_study_looks_stale(browse, own_site, tmp_path):
    study, browser = own_site.run(tmp_path / "study", document(exclusion=())), browse(own_site)
    study.approve("Bo")
    assert "Approved by Bo" in browser.get("/studies/study/status").text
    preview = browser.get("/studies/study/passages/I1").submit("/revise", text=OLDER)
    own_site.add_drug("X3", "2021-04-01", "Heparin 5000 units")
    assert "the result would differ" in preview.confirm().text
    assert study.revision.number == 1
    for page in (browser.get("/studies/study/status"), browser.get("/studies/study/results"), browser.get("/")):
        assert "Out of date" in page.text
        assert "Approved by" not in page.text
    rerun = browser.get("/studies/study").submit("/run")
    assert [row[0] for row in rerun.cells(".moved")] == ["X3", "X3"]
    rerun.confirm()
    assert "Out of date" not in browser.get("/studies/study/status").text


@pytest.mark.slow
def test_words_that_the_preview_did_not_show_are_refused_while_a_question_is_open(browser, site, tmp_path):
    study = site.run(tmp_path / "open", document(exclusion=[WARFARIN]))
    edit(tmp_path / "open.md", "Aged 40", "Aged 50")
    preview = browser.get("/studies/open").submit("/run")
    edit(tmp_path / "open.md", "Aged 50", "Aged 60")
    assert "the result would differ" in preview.confirm().text
    assert study.revision.number == 1


@pytest.mark.slow
def test_a_change_does_not_end_an_approval_that_its_preview_did_not_show(browser, study):
    preview = browser.get("/studies/study/passages/I1").submit("/revise", text=OLDER)
    study.approve("Bo")
    assert "the result would differ" in preview.confirm().text
    assert study.status().approval.by == "Bo"


@pytest.mark.slow
def test_a_preview_can_be_confirmed_once_a_command_has_let_go_of_the_study(browser, study):
    preview = browser.get("/studies/study/passages/I1").submit("/revise", text=OLDER)
    with Store(study.path).writing():
        assert "Another command is changing" in preview.confirm().text
    assert "saved, as revision 2" in browser.get(preview.url).confirm().text


@pytest.mark.slow
def test_an_approval_is_not_shown_in_force_once_the_check_fails(browser, study, monkeypatch):
    def failing(*_):
        raise VtharnessError("The source is busy.")

    study.approve("Bo")
    assert "Approved by Bo" in browser.get("/studies/study/status").text
    monkeypatch.setattr(desk, "staleness", failing)
    page = browser.get("/studies/study/status")
    assert "The source is busy" in page.text
    assert "Approved by" not in page.text


@pytest.mark.slow
def test_a_settled_passage_shows_what_it_rests_on_while_another_has_a_question(browser, site, tmp_path):
    study = site.run(tmp_path / "open", with_analysis(exclusion=[PLATELETS, LIVER, WARFARIN]))

    def shown(passage):
        page, grounds = (browser.get(f"/studies/open/passages/{passage}{part}") for part in ("", "/grounds"))
        return page.cells("#matches"), [one.text for one in grounds.soup.select("#grounds summary, #sql")]

    before = {one: shown(one) for one in ("arm1", "E1", "E2", "O1", "E3")}
    assert before.pop("E3") == ([], [])
    assert all(matches and grounds for matches, grounds in before.values())
    assert "may still change it" in browser.get("/studies/open/passages/E1").text
    study.answer({one.id: "default" for one in study.questions()})
    assert before == {one: shown(one) for one in before}
    assert study.revision.state.plans_so_far is None


@pytest.mark.slow
def test_no_stand_in_is_shown_as_a_match_but_a_criterion_that_leaves_nobody_is(browser, site, tmp_path):
    def has_grounds(name, passage):
        return bool(browser.get(f"/studies/{name}/passages/{passage}").soup.select("#grounds"))

    study = site.run(tmp_path / "arms", document(arms=(*ARMS, "Apixaban: a dose of apixaban is given")))
    assert [one.about for one in study.questions()] == ["arms"]
    assert (has_grounds("arms", "arm1"), has_grounds("arms", "E1")) == (False, True)
    study = site.run(tmp_path / "empty", document(inclusion=["Aged 119 or older"], exclusion=()))
    assert [one.topic for one in study.questions()] == ["empty cohort"]
    assert has_grounds("empty", "I1")


@pytest.mark.slow
def test_an_answer_shows_in_its_reading_or_is_said_to_be_dropped(browser, site, tmp_path):
    text = document(exclusion=["Low platelets", WARFARIN])
    browser.get("/new").submit("/new", source="ward", pasted=text, by="Ada")
    study, url = Study(tmp_path / "enoxaparin-versus-heparin"), "/studies/enoxaparin-versus-heparin"
    limit, window, other = study.questions()
    assert [one.about for one in (limit, window, other)] == ["E1", "E1", "E2"]

    def reading():
        return browser.get(f"{url}/passages/E2").soup.select_one(".beside .lines-kept").text

    asked = reading()
    study.answer({other.id: "ordered"})
    answered = reading()
    answers = {f"words:{limit.id}": PLATELETS, f"option:{window.id}": "1"}
    preview = browser.get(f"{url}/questions").submit("/answer", answers)
    assert f'Not using "{window.options[0]}" for E1' in preview.text
    preview.confirm()
    assert study.revision.why == f"Answered {limit.id} (E1): {PLATELETS}"
    assert not study.questions()
    assert asked != answered == reading()


@pytest.mark.slow
def test_a_reason_keeps_a_word_that_is_also_a_servers_name(browse, site, study):
    study.revise("I1", OLDER, why="The limit was invalid")
    assert "The limit was invalid" in browse(site, "postgresql://invalid/ehr").get("/studies/study/history").text


@pytest.mark.slow
def test_a_blind_timeline_leaves_out_what_may_follow_time_zero(browse, own_site, tmp_path):
    own_site.add("lab_results", "X2,X2-1,2021-04-01 06:00:00,PLT,987,10^9/L")
    study, browser = own_site.run(tmp_path / "study", blind=True), browse(own_site)
    hidden = browser.get("/studies/study/patients").submit("/timeline", patient="X2").text
    study.approve("Bo")
    shown = browser.get("/studies/study/patients").submit("/timeline", patient="X2").text
    assert "value 51" in hidden
    assert "value 987" in shown
    assert "value 987" not in hidden


def test_pages_read_neither_the_source_nor_the_skills(browser, study, monkeypatch):
    monkeypatch.delattr(packs, "load_library")
    with statements() as seen:
        assert all(browser.get(f"/studies/study{tab}").status == 200 for tab in TABS)
    assert not seen


@pytest.mark.slow
def test_a_criterion_shows_what_it_rests_on_and_a_patient_against_it(browser, study):
    page = browser.get("/studies/study/passages/E2")
    assert "in the table problems" in page.text
    (found,) = study.contracts().grounding.of(study.contracts().eligibility.criteria[2].supplies[0].concept).candidates
    assert page.cells("#matches")[1:] == [[one.label, str(one.rows), str(one.patients)] for one in found.found]
    grounds = browser.get("/studies/study/passages/E1/grounds")
    assert "demo-tables, Grounding: where to find labs; what this site calls platelets" in grounds.text
    assert "lab_results" in grounds.soup.select_one("#sql").text
    assert "problems" not in grounds.soup.select_one("#sql").text
    timeline = browser.get("/studies/study/patients").submit("/timeline", patient="X2")
    assert "X2" not in timeline.url
    assert "Not eligible: fails E1, E2" in timeline.text
    # The platelets of 51 are a month before the window, those of 73 decide, and those of 210 are only looked at.
    window = timeline.soup.select("figure rect")[2]
    start, end = float(window["x"]), float(window["x"]) + float(window["width"])
    dots = [one for one in timeline.soup.select("figure circle") if float(one["cy"]) == float(window["y"]) + 8]
    assert [(one["r"], start < float(one["cx"]) < end) for one in dots] == [("3", False), ("4.5", True), ("5", True)]
    assert "Not eligible: fails E2 " in page.submit("/timeline", failing="E2").text


def test_users_text_stays_text(browser, tmp_path):
    script = '<script src="/x"></script>'
    text = document(exclusion=(), arms=("<i Eno: a dose of enoxaparin is given", "Heparin: a dose of heparin is given"))
    browser.get("/new").submit("/new", source="ward", pasted=text, by=script, name=script)
    (name,) = (one.name for one in tmp_path.iterdir())
    pages = [browser.get(f"/studies/{name}{tab}") for tab in ("", "/patients", "/results", "/history")]
    pages.append(browser.get(f"/studies/{name}/passages/I1").submit("/revise", text=f"</textarea>{script}"))
    pages += [pages[-1].submit("/confirm", by=script, why=script), browser.get(f"/studies/{name}/passages/I1")]
    assert any("<i Eno" in one.text for one in pages[1].soup.select("svg text"))
    assert all(script in page.text for page in pages[3:])
    assert all(not page.soup.select("body script, i") for page in pages)


@pytest.mark.slow
def test_a_question_that_stands_for_several_shows_the_effect_of_each(browser, site, tmp_path):
    study = site.run(
        tmp_path / "folded", document(exclusion=[WARFARIN.replace("30", days) for days in ("2", "9", "30")])
    )
    (question,) = study.questions()
    page = browser.get("/studies/folded/questions")
    shown = [[int(one.text) for one in option.select("b")] for option in page.soup.select(".option")]
    counts = [[count for one in question.covers for count in one.counts[way].values()] for way in ("given", "ordered")]
    assert shown == [*counts, []]
    page.submit("/answer", suggested="on").confirm()
    assert [one.text for one in study.revision.state.answered] == ["given"] * 3


@pytest.mark.slow
def test_uploads_stay_with_the_study_only_if_a_revision_used_them(browse, site, tmp_path):
    browser = browse(site)
    files = {
        "file": ("trial.md", document(exclusion=["History of bad liver"]).encode()),
        "codes": ("bad liver.csv", b"system,code\nICD-10,K76.0\n"),
    }
    assert "K76.0" in browser.get("/new").submit("/new", files=files, source="ward", by="Ada").text
    page = browser.get("/studies/trial")
    page.submit("/protocol", files={"file": ("dropped.md", document(exclusion=[WARFARIN]).encode())})
    page.submit(
        "/protocol", files={"file": ("second.md", document([OLDER], ["History of bad liver"]).encode())}
    ).confirm()
    other = {"codes": ("bad liver.csv", b"system,code\nICD-10,K70.30\n")}
    assert "K70.30" in browser.get("/studies/trial").submit("/codes", files=other).confirm().text
    browser.close()
    study = Study(tmp_path / "trial")
    assert sorted(one.stem for one in study.path.glob("uploads/**/*.*")) == [
        "bad liver",
        "bad liver",
        "second",
        "trial",
    ]
    assert (study.status().stale, study.status().unchecked) == ({}, ())
    assert [one.subject for one in study.diff(1, 2).edits] == ["I1"]
    edit(next(study.path.glob("uploads/*/second.md")), "65", "66")
    assert "reading of I1" in study.status().stale


@pytest.mark.slow
def test_a_blind_study_shows_no_estimate_until_it_is_approved(browser, site, tmp_path):
    study = site.run(tmp_path / "blind", with_analysis(inclusion=["Aged 18 or older"], exclusion=()), blind=True)

    def all_that_is_shown():
        pages = [browser.get(f"/studies/blind{tab}") for tab in (*TABS[:-1], "/passages/O1")]
        pages.append(browser.get("/studies/blind/passages/I1").submit("/revise", text="Aged 17 or older"))
        pages.append(
            browser.get("/studies/blind/results").submit("/sensitivity") if study.approvals() == [] else pages[0]
        )
        tables, report = (
            browser.get("/studies/blind/downloads").submit("/export", kind=kind).soup.select_one("a[download]")["href"]
            for kind in ("csv", "report")
        )
        pages.append(browser.get(report))
        files = zipfile.ZipFile(io.BytesIO(browser.client.get(tables).content)).namelist()
        return " ".join(one.text for one in pages), set(files)

    hidden, hidden_files = all_that_is_shown()
    browser.get("/studies/blind/approval").submit("/approve", by="Ada")
    shown, files = all_that_is_shown()
    ratios = [one for one in study.product("estimates").to_pylist() if one["measure"] == "hazard_ratio"]
    assert ratios
    for one in ratios:
        assert f"{one['estimate']:.2f} (" in shown
        assert f"{one['estimate']:.2f} (" not in hidden
    assert "with the outcome" in shown
    assert "with the outcome" not in hidden.lower()
    assert files - hidden_files >= {"estimates.csv", "follow_up.csv", "analysis.csv"}
