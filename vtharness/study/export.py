"""The products as files. The same revision always gives the same bytes."""

import tempfile
from pathlib import Path

from vtharness.compiler.products import PRODUCTS
from vtharness.contracts.errors import InputError
from vtharness.study.workspace import Workspace, literal

FORMATS = {"csv": "FORMAT csv, HEADER", "parquet": "FORMAT parquet"}
MANIFEST = "export.json"

# A spreadsheet would run a cell that starts like a formula. A negative id is a number, and stays as it is.
_AS_TEXT = (
    r"CASE WHEN regexp_matches({0}, '^[-=+@\t\r]') AND NOT regexp_full_match({0}, '-\d+') THEN '''' || {0} ELSE {0} "
    r"END AS {0}"
)


def product_query(name: str, for_spreadsheets: bool = False) -> str:
    if name not in PRODUCTS:
        raise InputError(f'There is no product "{name}". Choose one of: {", ".join(PRODUCTS)}.')
    product = PRODUCTS[name]
    columns = [
        _AS_TEXT.format(one) if for_spreadsheets and one in ("patient_id", "arm") else one for one in product.columns
    ]
    return f"SELECT {', '.join(columns)} FROM stored.main.{name} ORDER BY {product.order}"


def export(workspace: Workspace, folder: Path, kind: str, manifest: str) -> list[Path]:
    if kind not in FORMATS:
        raise InputError(f'There is no format "{kind}". Choose {" or ".join(FORMATS)}.')
    names = [f"{name}.{kind}" for name in PRODUCTS]
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    if not (folder / MANIFEST).exists() and (foreign := [name for name in names if (folder / name).exists()]):
        raise InputError(f"{folder / foreign[0]} exists and is not from an earlier export. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    workspace.db.execute("SET threads = 1")
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export-") as scratch:
        draft = Path(scratch)
        (draft / MANIFEST).write_text(manifest, encoding="utf-8", newline="\n")
        for product, name in zip(PRODUCTS, names, strict=True):
            workspace.db.execute(
                f"COPY ({product_query(product, kind == 'csv')}) TO {literal(draft / name)} ({FORMATS[kind]})"
            )
        # Files of an earlier export go first, so that two revisions never stand side by side.
        if (folder / MANIFEST).exists() and (folder / MANIFEST).read_bytes() != (draft / MANIFEST).read_bytes():
            for old in (folder / f"{product}.{other}" for product in PRODUCTS for other in FORMATS):
                old.unlink(missing_ok=True)
        return [(draft / name).replace(folder / name) for name in (MANIFEST, *names)]
