"""What a command imports decides how soon it answers."""

import subprocess
import sys

LISTING = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from vtharness.cli.main import main
sys.exit(main())
"""
FOR_OTHER_WORK = {
    *"anthropic bs4 docx fastapi ftfy jinja2 mcp networkx openai openpyxl pandas pdfplumber psycopg".split(),
    *"pyspark scipy sklearn sqlalchemy vtharness.reasoners.model.forms vtharness.report.page vtharness.synth".split(),
    "pyarrow.compute",
}


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-c", LISTING, *arguments], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_no_library():
    found = imported_by("--help")
    assert "vtharness.cli.main" in found
    assert not found & {*FOR_OTHER_WORK, "duckdb", "lark", "numpy", "pyarrow", "pydantic", "sqlglot", "yaml"}


def test_a_cohort_imports_nothing_that_serves_other_work(site, tmp_path):
    skills = site.skill.parents[1]
    found = imported_by("run", site.protocol, "--source", site.source, "--skills", skills, "--out", tmp_path / "study")
    assert "duckdb" in found
    assert not found & FOR_OTHER_WORK
