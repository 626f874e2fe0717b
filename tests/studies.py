"""Small studies on the demo hospital, and ways to look at them from outside."""

import csv
import json
import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import duckdb
import pytest

from vtharness.study.study import Study
from vtharness.synth.demo import write_hospital

PRODUCTS = ("cohort_index", "criterion_flags", "eligibility", "criterion_counts", "attrition")

ARMS = ("Enoxaparin: a dose of enoxaparin is given", "Heparin: a dose of heparin is given")
AGE = "Aged 40 or older"
OLDER = "Aged 65 or older"
PLATELETS = "Any platelet count below 150 x 10^9/L in the 48 hours before time zero"
LIVER = "History of liver disease (ICD-10 K70-K77)"
WARFARIN = "Warfarin in the 30 days before time zero"
"""It does not say given or ordered, so it raises a question."""

Products = dict[str, list[tuple]]


def document(
    inclusion: Sequence[str] = (AGE,), exclusion: Sequence[str] = (PLATELETS, LIVER), arms: Sequence[str] = ARMS
) -> str:
    sections = {
        "Treatment strategies": [f"- {arm}" for arm in arms],
        "Time zero": ["The first dose of either drug."],
        "Inclusion criteria": [f"- {words}" for words in inclusion],
        "Exclusion criteria": [f"- {words}" for words in exclusion],
    }
    blocks = ["\n".join([f"## {title}", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join(["# Enoxaparin versus heparin", *blocks]) + "\n"


@dataclass(frozen=True)
class Site:
    """A hospital's tables, its skill and a protocol, as files."""

    folder: Path

    @classmethod
    def make(cls, folder: Path) -> "Site":
        site = cls(folder)
        write_hospital(site.source, 50)
        site.skill.parent.mkdir(parents=True)
        site.skill.write_bytes((files("vtharness.skills") / "demo-hospital/demo-tables/SKILL.md").read_bytes())
        site.protocol.write_text(document())
        # X1 refused warfarin, and X2 took it. X3 had only eye drops. X4 was ordered enoxaparin but given heparin.
        site.add("people", *(f"X{number},1950-01-01,F," for number in range(1, 5)))
        site.add_drug("X1", "2021-03-01", "Warfarin 5 mg tablet", "refused")
        site.add_drug("X1", "2021-03-05", "Heparin 5000 units")
        site.add_drug("X2", "2021-03-01", "Warfarin 5 mg tablet")
        site.add_drug("X2", "2021-03-05", "Enoxaparin 40 mg")
        site.add_drug("X3", "2021-03-01", "Timolol ophthalmic")
        site.add_drug("X4", "2021-03-01", "Enoxaparin 40 mg", "refused")
        site.add_drug("X4", "2021-03-05", "Heparin 5000 units")
        site.add(
            "lab_results",
            "X2,X2-1,2021-02-01 06:00:00,PLT,51,10^9/L",
            "X2,X2-1,2021-03-04 18:00:00,PLT,73,10^9/L",
            "X2,X2-1,2021-03-05 06:00:00,PLT,210,10^9/L",
        )
        site.add("problems", "X2,X2-1,2020-06-01 12:00:00,K76.0", "X2,X2-1,2020-06-01 12:00:00,I10")
        return site

    @property
    def source(self) -> Path:
        return self.folder / "hospital"

    @property
    def pack(self) -> Path:
        return self.folder / "pack"

    @property
    def skill(self) -> Path:
        return self.pack / "demo-tables" / "SKILL.md"

    @property
    def protocol(self) -> Path:
        return self.folder / "protocol.md"

    def add(self, table: str, *rows: str) -> None:
        with (self.source / f"{table}.csv").open("a", newline="") as file:
            csv.writer(file).writerows(row.split(",") for row in rows)

    def add_drug(self, person: str, day: str, drug: str, outcome: str = "given") -> None:
        self.add("drug_orders", f"{person},{person}-1,{day} 08:00:00,{drug}")
        self.add("drug_chart", f"{person},{person}-1,{day} 09:00:00,{drug},{outcome}")

    def run(self, out: Path, text: str | None = None, **options: object) -> Study:
        """`text` is written beside the study, so that a shared site is left alone."""
        protocol = self.protocol
        if text is not None:
            protocol = out.with_suffix(".md")
            protocol.write_text(text)
        return Study.run(protocol, source=self.source, out=out, skills=[self.pack], **options)

    def arguments(self, out: Path, protocol: Path | None = None) -> list[str]:
        words = ["run", protocol or self.protocol, "--source", self.source, "--skills", self.pack, "--out", out]
        return [str(word) for word in words]


def edit(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def copy_of(study: Study, to: Path) -> Study:
    return Study(shutil.copytree(study.path, to))


def products(study: Study) -> Products:
    """As an analyst's own client sees them. A study that waits for answers has none."""
    with duckdb.connect() as db:
        db.execute(f"ATTACH '{study.path / 'study.duckdb'}' AS study (READ_ONLY); USE study")
        views = {name for (name,) in db.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()}
        return {name: db.sql(f"FROM {name} ORDER BY ALL").fetchall() for name in PRODUCTS if name in views}


def asked(study: Study) -> list[tuple[str, str]]:
    return [(one.about, one.topic) for shown in study.questions() for one in shown.covers or [shown]]


def contents(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def exported(study: Study, to: Path) -> dict:
    """Exports the study, and returns what the export says of itself."""
    study.export(to)
    return json.loads((to / "export.json").read_text())


@contextmanager
def statements() -> Iterator[list[str]]:
    """The SQL that is sent to the source."""
    seen: list[str] = []
    logger, handler = logging.getLogger("vtharness.sql"), logging.Handler()
    handler.emit = lambda record: seen.append(record.getMessage())
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield seen
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def tables_read(seen: Sequence[str]) -> set[str]:
    return {table for statement in seen for table in re.findall(r'"file:(\w+)"', statement)}


@cache
def _shared_site(base: Path) -> Site:
    return Site.make(base / "shared-site")


@cache
def _built(site: Site, name: str, text: str | None) -> Study:
    return site.run(site.folder / name, text)


@pytest.fixture(scope="session")
def site(tmp_path_factory: pytest.TempPathFactory) -> Site:
    """Shared, so never to be changed."""
    return _shared_site(tmp_path_factory.getbasetemp())


@pytest.fixture
def own_site(tmp_path: Path) -> Site:
    return Site.make(tmp_path / "site")


@pytest.fixture
def study(site: Site, tmp_path: Path) -> Study:
    """Complete at revision 1, with I1 on age, E1 on platelets and E2 on liver disease."""
    return copy_of(_built(site, "complete", None), tmp_path / "study")


@pytest.fixture
def waiting(site: Site, tmp_path: Path) -> Study:
    """With I1 on age, and one open question, about E1 on warfarin."""
    return copy_of(_built(site, "waiting", document(exclusion=[WARFARIN])), tmp_path / "waiting")


def with_analysis(outcomes=("Death within 90 days",), analysis=None, **parts):
    analysis = analysis or (
        "Inverse probability of treatment weighting, adjusted for age, sex and the most recent creatinine in the "
        "12 hours before time zero."
    )
    listed = "\n".join(f"- {one}" for one in outcomes)
    return f"{document(**parts)}\n## Outcomes\n{listed}\n\n## Analysis\n{analysis}\n"
