"""The ways in which an export is saved, and those in which it is broken."""

import gzip
import json
from contextlib import closing

import pytest
from resources import bundle, cells, event, export, lines, read, resource

from vtharness.contracts.errors import InputError
from vtharness.sources import connect
from vtharness.sources.fhir.export import UNFINISHED_PULL

SECRET = "Nakamura"


def patient(name, **elements):
    return resource("Patient", name, name=[{"family": SECRET}], **elements)


def test_every_way_of_saving_gives_the_same_rows(tmp_path):
    unnamed = {"fullUrl": "urn:uuid:posted", "resource": {"resourceType": "Patient"}}
    saved = {
        "a[1].ndjson": b"\xef\xbb\xbf\r\n" + lines(patient("bom"), patient("crlf")).replace("\n", "\r\n\r\n").encode(),
        "download": gzip.compress(lines(resource("Device", 1), patient("gzip")).encode()),
        "id=7/b.jsonl": lines(patient("utf16")).encode("utf-16"),
        "pretty.ndjson": (json.dumps(patient("pretty"), indent=2) * 2).encode(),
        "list.json": json.dumps([patient("array")]).encode(),
        "page.json": json.dumps(
            bundle(bundle(patient("nested"), kind="searchset", link=[{"relation": "next", "url": "2"}]), unnamed),
            indent=1,
        ).encode(),
        "manifest.json": b'{"transactionTime": "2020", "output": [%s{}]}' % (b"{}," * 6),
        "empty.ndjson": b"",
        "patients.xml": b"<Patient/>",
        ".hidden.ndjson": lines(patient("hidden")).encode(),
    }
    for name, content in saved.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with closing(connect(tmp_path)) as engine:
        assert cells(engine, "patient", "id") == sorted("bom crlf gzip utf16 pretty array nested posted".split())
        assert engine.notes("patient")[:3] == (
            "a manifest of 7 files, of which only 6 are there",
            "1 of the files not read, as no FHIR JSON (.xml)",
            "1 of the links to a search's next page matched by no Bundle, so pages may be missing",
        )


GOOD = lines(patient(1), patient(2))
BROKEN = {
    "cut": (GOOD + "\n" + GOOD[:70], "is not JSON at line 4"),
    "cut and pretty": (json.dumps(patient(1), indent=1)[:-9], "is not JSON at line"),
    "cut and gzipped": (gzip.compress(GOOD.encode())[:-12], "cut short"),
    "not JSON": (f"id,name\n1,{SECRET}\n", "is not JSON at line 1"),
    "not UTF-8": (GOOD.replace(SECRET, f"{SECRET}é").encode("cp1252"), "not UTF-8"),
    "no resource": (lines({"name": SECRET}), "holds no FHIR resource"),
    "one that is none": (GOOD + lines({"name": SECRET}), "no resourceType at line 3"),
    "no patient": (lines(event("Condition", 1)), "holds no Patient"),
    "no date": (GOOD + lines(patient(3, birthDate="1960-02-30")), "at line 3 has a birthDate that is no FHIR date"),
    "two versions": (GOOD + lines(patient(2, gender="male")), "says which is later"),
    "STU3": (GOOD + lines(event("Condition", "c", verificationStatus="refuted")), "line 3 is of another FHIR version"),
    "type": (GOOD + lines(event("encounter", "e")), "line 3 has a resourceType that FHIR R4 does not"),
    "R5": (GOOD + lines(event("Encounter", "e", actualPeriod={})), "line 3 is of another FHIR version"),
    "status": (GOOD + lines(event("Encounter", "e", status=SECRET)), "line 3 has a status that FHIR R4 does not"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("content", "message"), BROKEN.values(), ids=BROKEN)
def test_a_fault_is_named_and_no_cell_is_quoted(tmp_path, content, message):
    file = tmp_path / "some.ndjson"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=message) as caught:
        read(file, "condition" if b"Condition" in file.read_bytes() else "encounter", "id")
    assert str(file) in str(caught.value) and SECRET.lower() not in str(caught.value).lower()


@pytest.mark.slow
def test_a_bundle_may_be_larger_than_the_first_buffer(tmp_path):
    large = bundle(patient(1), resource("Binary", 1, data="A" * 40_000_000))
    (tmp_path / "large.json").write_text(json.dumps(large, indent=1))
    assert read(tmp_path, "patient", "id") == ["1"]


def test_an_unfinished_pull_is_refused(tmp_path):
    (export(tmp_path / "pulled", patient(1)) / UNFINISHED_PULL).touch()
    with pytest.raises(InputError, match="unfinished pull"):
        connect(tmp_path)


def test_nothing_is_parsed_until_a_table_is_read(tmp_path):
    (tmp_path / "some.ndjson").write_text(GOOD + "cut")
    with closing(connect(tmp_path)) as engine:
        before = engine.fingerprint("patient")
        assert "gender" in engine.columns("patient")
        (tmp_path / "some.ndjson").write_text(GOOD)
        assert (after := engine.fingerprint("patient")) != before
    with closing(connect(export(tmp_path, patient(3)))) as engine:
        assert engine.fingerprint("patient") != after


def test_a_stray_json_file_leaves_a_folder_of_tables_as_it_is(tmp_path):
    (tmp_path / "visits.csv").write_text("id\n7\n")
    (tmp_path / "example.json").write_text(GOOD)
    assert read(tmp_path, "visits", "id") == ["7"]
