"""What a page says, and what it must not."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256

import lxml.html
import pytest
from report.attack import rows
from report.worlds import WHEN, World
from studies import OLDER, site, study  # noqa: F401

from vtharness.contracts.base import rewrite
from vtharness.contracts.estimates import Method
from vtharness.contracts.findings import Scenario, Sensitivity
from vtharness.contracts.protocol import Protocol
from vtharness.contracts.study import Approval, Changes
from vtharness.report.page import wording
from vtharness.report.page.html import report_page, sensitivity_page

MARKUP = '</title></text></svg></pre><script>alert(1)</script><img src=x onerror="alert(1)">&amp;{{ 7*7 }}'
AN_INTERVAL = re.compile(r"\d\S*(?: points)? \(\S+ to \S+\)")


def whole_study(**changes):
    return World(
        **{"size": 1_500, "criteria": 2, "outcomes": ("O1", "O2", "O3"), "has_subgroups": True, "has_sensitivity": True}
        | changes
    ).dossier()


@cache
def usual():
    return whole_study(control_effect=3)


def parsed(dossier, **options):
    return lxml.html.fromstring(report_page(dossier, **options))


def text(page, name):
    return " ".join(page.get_element_by_id(name).text_content().split())


def test_the_summary_has_the_adjusted_primary_estimate_and_diagnostics_come_before_effects():
    page, found = parsed(usual()), usual().findings.headlines("O1")[0].estimate
    said = f"Adjusted hazard ratio (95% CI) {found.estimate:.2f} ({found.lower:.2f} to {found.upper:.2f})"
    assert said in text(page, "summary")
    sections = page.xpath("//section/@id")
    assert sections.index("diagnostics") < sections.index("estimates")
    assert not AN_INTERVAL.search(text(page, "diagnostics"))


def test_a_negative_control_is_flagged_only_if_its_interval_excludes_one():
    assert "Excludes 1" in text(page := parsed(usual()), "estimates") and "excludes 1" in text(page, "summary")
    unbiased = World(outcomes=("O1", "O3"), size=1_500).dossier()
    found = unbiased.findings.headlines("O3")[0].estimate
    assert found.lower < 1 < found.upper and "Excludes 1" not in report_page(unbiased)


@pytest.mark.parametrize("exact", [False, True])
def test_a_failed_diagnostic_stands_beside_every_estimate(exact):
    dossier = whole_study(method=Method())
    assert all(one.failed for one in dossier.findings.comparisons)
    for html in (
        report_page(dossier, exact_counts=exact),
        sensitivity_page(dossier, exact_counts=exact),
    ):
        holders = [one.getparent() for one in lxml.html.fromstring(html).iter() if AN_INTERVAL.search(one.text or "")]
        assert {"td", "g"} <= {one.tag for one in holders}
        assert all("Failed: balance" in one.text_content() for one in holders)
    assert "Crude hazard ratio" in text(parsed(dossier), "summary")


@pytest.mark.parametrize("is_emptied", [True, False])
def test_a_blind_page_is_the_same_whichever_arm_had_the_events(is_emptied):
    def blind(dossier):
        findings = dossier.findings.blinded() if is_emptied else dossier.findings.model_copy(update={"hidden": True})
        return report_page(dossier.model_copy(update={"findings": findings}), exact_counts=True)

    one, other = (World(size=1_000, criteria=2, has_sensitivity=True) for _ in range(2))
    for cells in (other.ended["O1"], other.days["O1"]):
        cells[other.eligible] = cells[other.eligible][::-1]
    assert one.dossier().findings.headlines("O1") != other.dossier().findings.headlines("O1")
    html = blind(one.dossier())
    assert html == blind(other.dossier())
    page = lxml.html.fromstring(html)
    assert "not approved" in text(page, "blind") and page.find_class("baseline")
    assert not AN_INTERVAL.search(page.text_content()) and not page.xpath("//polyline")


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"outcomes": ()}, "The protocol names no outcome"),
        ({"has_covariates": False}, "every estimate is crude"),
        ({"criteria": 0}, "Everyone in the base cohort is eligible"),
        ({"arms": ("Ab", "Cd", "Ef")}, "Cd versus Ef"),
        ({"arms": ("Ab", "Cd", "Ef", "Gh", "Ij"), "criteria": 30, "has_sensitivity": False}, "E28"),
        ({"empty": (0,)}, "The arm Alphamab has no patient at all"),
        ({"empty": (0, 1)}, "not estimable"),
        ({"method": Method(model="logistic", adjustment="regression")}, "Odds ratio"),
        ({"method": Method(model="kaplan_meier", adjustment="strata")}, "Adjusted risk ratio"),
    ],
)
def test_any_shape_of_study_has_a_whole_page(changes, said, exact):
    page = parsed(
        World(**{"size": 700, "criteria": 2, "has_sensitivity": exact} | changes).dossier(), exact_counts=exact
    )
    assert said in page.text_content()
    assert not re.search(r"\b(None|nan|inf)\b", lxml.html.tostring(page.body, encoding="unicode"))
    ids = page.xpath("//@id")
    assert len(ids) == len(set(ids)) and {link[1:] for link in page.xpath("//@href")} <= set(ids)


def test_markup_stays_text_and_nothing_is_loaded():
    dossier = whole_study(arms=(MARKUP, f"Other {MARKUP}"), suffix=MARKUP)
    revision = dossier.revision.model_copy(update={"why": MARKUP, "by": MARKUP})
    approval = Approval(revision=1, hash="", by=MARKUP, at=WHEN)
    dossier = dossier.model_copy(
        update={"history": (revision,), "stale": (MARKUP,), "approval": approval, "approvals": (approval,)}
    )
    for html in (report_page(dossier), sensitivity_page(dossier)):
        page = lxml.html.fromstring(html)
        assert MARKUP in page.findtext(".//title") and MARKUP in page.findtext(".//h1")
        assert any("</title></text>" in words for words in page.xpath("//svg//text/text()"))
        assert (
            "<script" not in html and "<img" not in html and not page.xpath("//@src | //@onerror | //@style | //link")
        )
        style = page.findtext(".//style")
        assert "url(" not in style and "@import" not in style
        allowed = b64encode(sha256(style.encode()).digest()).decode()
        assert f"default-src 'none'; style-src 'sha256-{allowed}'" in page.xpath("//meta[@http-equiv]/@content")[0]


def test_history_approval_and_staleness_are_stated():
    page = parsed(usual())
    assert "Not approved" in page.find(".//header").text_content() and "post hoc" not in page.text_content()
    assert not page.xpath("//*[@id='stale' or @id='exact']")
    changes = Changes(since=1, patients={"became eligible": 3})
    later = usual().revision.model_copy(update={"number": 2, "post_hoc": True, "changes": changes})
    approval = Approval(revision=2, hash=later.hash, by="Dr Ito", at=WHEN)
    known = {"revision": later, "history": (usual().revision, later), "approval": approval, "approvals": (approval,)}
    dossier = usual().model_copy(update=known | {"stale": ("products",)})
    page = parsed(dossier)
    first, second = rows(page.get_element_by_id("revisions"))
    assert "post hoc" in second[0] and "post hoc" not in first[0]
    assert "Up to 20 patients became eligible" in second[1] and "Approved by Dr Ito" in second[1]
    assert "products" in text(page, "stale")
    page = parsed(dossier, exact_counts=True)
    assert "3 patients became eligible" in text(page, "history") and "not for sharing" in text(page, "exact")


def test_the_checklist_has_all_21_items_and_leaves_funding_to_the_authors():
    listed = rows(parsed(usual()).find_class("checklist")[0])
    assert {int(number) for row in listed for number in re.findall(r"\d+", row[0])} == set(range(1, 22))
    assert {row[0] for row in listed if row[2] == "–"} == {"2", "4", "15", "17", "18", "20", "21"}
    assert all(row[3] for row in listed if row[2] == "–")


def test_a_real_study_is_told_in_full_without_its_patients_or_folders(study, site):  # noqa: F811
    study.revise("I1", OLDER, why=f"See {site.folder}/notes.txt")
    for exact in (False, True):
        html = study.write_report(exact_counts=exact).read_text(encoding="utf-8")
        page = lxml.html.fromstring(html)
        assert not any(
            f">{one}" in html or f" {one}" in html for one in study.product("cohort_index")["patient_id"].to_pylist()
        )
        assert str(site.folder.parent) not in html and str(study.path.parent) not in html
        protocol = text(page, "protocol")
        assert "from 48 hours before time zero (included) up to time zero (not included)" in protocol
        assert "Not counted: Heparin flush 10 units/mL" in protocol and "if unknown: fail (default)" in protocol
        assert (
            bool(
                re.search(
                    r"(?<!up to )\b\d+ (patient|row)", protocol + text(page, "warnings") + text(page, "assumptions")
                )
            )
            == exact
        )
        assert (study.revision.state.results.hashes["attrition"] in html) == exact
        assert "FROM drug_chart" in text(page, "provenance")


def test_an_error_does_not_name_a_place():
    planned = usual().sensitivity.scenarios[0]
    failed = Scenario(
        kind="other answer", about="E1", change="orders", not_computed="/srv/ehr/labs.csv cannot be read."
    )
    dossier = usual().model_copy(update={"sensitivity": Sensitivity(scenarios=(planned, failed))})
    assert "[a path] cannot be read." in sensitivity_page(dossier)
    assert wording.without_places(r"C:\ehr\a.csv, postgresql://u:p@db/ehr.") == "[a path], [a path]."
    assert wording.without_places("30 mL/min/1.73 m2 and/or 10^9/L") == "30 mL/min/1.73 m2 and/or 10^9/L"


@pytest.mark.parametrize("others", [("O2", "O3"), ("O3",)])
def test_no_other_outcome_stands_in_for_the_primary_one(others):
    dossier = World(size=700, criteria=2, outcomes=others).dossier()
    assert "the protocol names none" in text(parsed(dossier), "no-primary")
    whole = World(size=30).contracts().protocol
    page = parsed(rewrite(dossier, Protocol, lambda one: one.model_copy(update={"outcomes": whole.outcomes})))
    summary = text(page, "summary")
    assert "The primary outcome was not estimated" in summary and "O3, negative-control: Hip fracture" in summary
    assert "Primary outcome" not in summary and "With the outcome" not in summary and not AN_INTERVAL.search(summary)
    assert "primary outcome" not in text(page, "estimates") and AN_INTERVAL.search(text(page, "estimates"))
