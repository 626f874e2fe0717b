"""The command `profile`. Its imports are late, so that `--help` need not load a database."""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from vtharness.cli.meter import meter
from vtharness.contracts.errors import InputError
from vtharness.report.text import printable

if TYPE_CHECKING:
    from vtharness.sources.engine import Engine

SOURCE = "a folder of CSV, Parquet or FHIR JSON, a DuckDB or SQLite file, or a server's URL"


def add_commands(command: Callable[..., ArgumentParser]) -> None:
    one = command("profile", "measure a source's tables, joins, times, codes and units", of_study=False)
    one.set_defaults(act=_profile)
    one.add_argument("source", metavar="SOURCE", help=SOURCE)
    one.add_argument("--out", metavar="FILE", help="write the whole profile as one HTML page")
    one.add_argument("--json", action="store_true", help="print the whole profile, and not its summary")
    one.add_argument("--tables", action="extend", nargs="+", metavar="NAME", help="only these; name the patients' too")
    one.add_argument(
        "--skills",
        action="extend",
        nargs="+",
        default=[],
        metavar="PACK",
        help="packs that declare the patient's id, joins, and what is withheld",
    )


def opened(arguments: Namespace) -> "closing[Engine]":
    from vtharness import sources
    from vtharness.contracts.resources import Resources

    return closing(
        sources.connect(arguments.source, Resources(arguments.threads, arguments.memory_limit, arguments.timeout))
    )


def _profile(arguments: Namespace) -> int:
    from vtharness.catalog.profiling import profile
    from vtharness.catalog.sharing import shareable
    from vtharness.catalog.summary import summary
    from vtharness.knowledge.packs import load_library
    from vtharness.report.page.profile import profile_page

    page = Path(arguments.out) if arguments.out else None
    # Said before the work, which may take long.
    if page and (page.suffix.lower() not in (".html", ".htm") or not page.parent.is_dir()):
        raise InputError(f"--out must name an .html file in a folder that exists, which {page} does not.")
    library = load_library(arguments.skills)
    tables = arguments.tables and [name.casefold() for name in arguments.tables]
    with opened(arguments) as engine:
        exact = profile(engine, library, tables, meter)
    meter.stop()
    shared = shareable(exact, library)
    if page:
        page.write_text(profile_page(shared), encoding="utf-8")
    print(shared.model_dump_json(indent=1) if arguments.json else printable(summary(shared)))
    for name, why in exact.unreadable.items():
        warnings.warn(f"The table {name} is left out. {why}", stacklevel=1)
    if hidden := len(exact.tables) - len(shared.tables):
        text = "are withheld by a skill, or have a name or a first line that may be a patient's"
        warnings.warn(f"{hidden:,} of the tables {text}, and are left out.", stacklevel=1)
    if not exact.tables:
        raise InputError("The source has no table that can be read.")
    return 0
