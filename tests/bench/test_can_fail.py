"""The scorer rejects each wrong solution, on a protocol where it accepts the right one."""

import shutil
from functools import cache
from importlib.resources import files

import pytest
import yaml

from vtharness.bench.folder import pack_of
from vtharness.bench.truth import task_named
from vtharness.bench.workflows import score_study
from vtharness.knowledge.packs import shipped_packs
from vtharness.study.study import Study

pytestmark = pytest.mark.slow

TRAPS = yaml.safe_load((files("vtharness.synthetic_dbs") / "traps.yaml").read_text(encoding="utf-8"))
USUAL = "heparins-medical"
# For the traps that the usual protocol does not reach.
PROTOCOLS = {
    "bounds read as numbers": "antibiotics-carbapenem",
    "ruled-out diagnoses counted": "heparins-arthroplasty",
    "cancelled encounters counted": "antibiotics-pneumonia",
    "superseded results counted": "antibiotics-kidney",
    "ICU by name": "ulcer-landmark",
    "withdrawn death notices counted": "fibrillation-landmark",
    "claims for diagnoses": "hypertension-washout",
    "mailing list for observation": "hypertension-washout",
}


@pytest.fixture(scope="module")
def cause(built, tmp_path_factory):
    """Why a solution fails, or None. The right one is the protocol and the pack as they are shipped."""

    @cache
    def of(hospital, protocol, pack=None, document=None):
        folder, out = built(hospital), tmp_path_factory.mktemp("study")
        skills, source = [pack or pack_of(hospital)], folder.database(hospital)
        Study.run(
            document or task_named(protocol).protocol, source=source, out=out, skills=skills, accept_defaults=True
        )
        return score_study(out, folder, hospital, protocol, clarified=False).cause

    return of


def edit(file, replacements):
    text = file.read_text(encoding="utf-8")
    for one in replacements:
        assert one["old"] in text
        text = text.replace(one["old"], one["new"])
    file.write_text(text, encoding="utf-8")
    return file


def edited_pack(folder, hospital, skill, replacements):
    pack = shutil.copytree(shipped_packs()[pack_of(hospital)], folder / "pack")
    edit(pack / skill / "SKILL.md", replacements)
    return pack


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap["name"])
def test_a_trap_is_rejected(cause, tmp_path, trap):
    hospital, protocol = trap["hospital"], PROTOCOLS.get(trap["name"], USUAL)
    pack = edited_pack(tmp_path, hospital, trap["skill"], trap["replace"])
    assert cause(hospital, protocol) is None
    assert cause(hospital, protocol, pack) in ("wrong base cohort", "wrong flags")


@pytest.mark.parametrize(
    ("old", "new"),
    [("Aged 50", "Aged 51"), ("count below 100", "count at or below 100"), ("L in the 48 hours", "L in the 47 hours")],
)
def test_a_boundary_off_by_one_is_rejected(cause, tmp_path, old, new):
    document = edit(shutil.copyfile(task_named(USUAL).protocol, tmp_path / "protocol.md"), [{"old": old, "new": new}])
    assert cause("simple", USUAL) is None
    assert cause("simple", USUAL, document=document) == "wrong flags"


def test_hard_coded_ids_fail_only_on_the_copy(built, cause, tmp_path):
    members = built("simple").settings.population.products(USUAL, clarified=False)["cohort_index"]
    table, ids = "    table: medication_doses\n", ", ".join(patient for patient, *_ in members)
    only_them = {"old": table, "new": f'{table}    steps: [{{where: "patient_id IN ({ids})"}}]\n'}
    assert cause("simple", USUAL) is None
    pack = edited_pack(tmp_path, "simple", "simple-medications", [only_them])
    assert cause("simple", USUAL, pack) == "only fails on relabelled ids"
