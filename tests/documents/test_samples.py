"""The public documents and registry records, and the acceptance protocols saved in other ways."""

import csv
import os
from pathlib import Path

import pytest
import yaml
from blind.verdicts import EXPECTED, SITES, folded
from documents.saving import as_pdf, as_text, as_word, parts

from vtharness import Study

DATA = Path(os.environ.get("VTHARNESS_DATA", ""))
LABELS = yaml.safe_load((Path(__file__).parent / "samples.yaml").read_text(encoding="utf-8"))
CASES = sorted((DATA.parent / "acceptance/cases").glob("*/protocol.*"))
SAVERS = {
    "word.docx": as_word,
    "printed.pdf": as_pdf,
    "notepad.txt": lambda text, path: as_text(text.replace("\n", "\r\n"), path, "utf-8-sig"),
    "unicode.txt": lambda text, path: as_text(text.replace("\n", "\r\n"), path, "utf-16"),
    "ansi.txt": lambda text, path: as_text(text.replace("\n", "\r\n").replace("≥", ">="), path, "cp1252"),
}

pytestmark = pytest.mark.skipif(not DATA.name, reason="VTHARNESS_DATA does not name the public samples")


@pytest.mark.parametrize("name", LABELS["documents"])
def test_a_document_yields_its_primary_criteria(name):
    found = parts(DATA / "protocols/documents" / name)
    for side, labels in LABELS["documents"][name].items():
        texts = [text for part, text in found if part == side]
        assert len(texts) == len(labels)
        assert all(label in text for label, text in zip(labels, texts, strict=True))


@pytest.mark.parametrize("name", LABELS["registry"])
def test_a_registry_record_yields_its_criteria(name):
    inclusions, exclusions, *of_fields = LABELS["registry"][name]
    found = parts(DATA / f"protocols/registry/{name}.json")
    assert [text for part, text in found if part == "inclusion"][inclusions:] == of_fields
    assert sum(part == "inclusion" for part, _ in found) == inclusions + len(of_fields)
    assert sum(part == "exclusion" for part, _ in found) == exclusions


@pytest.mark.parametrize("protocol", CASES, ids=lambda path: path.parent.name)
def test_an_acceptance_protocol_gives_its_products_however_it_is_saved(protocol, tmp_path):
    sample, pack = SITES[protocol.parent.name.split("-")[0]]
    for name, save in SAVERS.items():
        path = save(protocol.read_text(encoding="utf-8"), tmp_path / name)
        study = Study.run(path, source=DATA / sample, out=tmp_path / "study", skills=[pack], accept_defaults=True)
        assert not study.questions(), name
        for product in EXPECTED:
            header, *rows = csv.reader((protocol.parent / f"expected/{product}.csv").read_text().splitlines())
            found = study.product(product).select(header).to_pylist()
            assert folded(["" if cell is None else cell for cell in row.values()] for row in found) == folded(rows), (
                name
            )


def test_arms_and_time_zero_are_found_in_prose():
    found = dict(parts(DATA / "protocols/documents/opensafely_sotrovimab_molnupiravir.pdf", "arm", "time_zero"))
    assert "sotrovimab or molnupiravir" in found["arm"]
    assert "treatment initiation" in found["time_zero"]
