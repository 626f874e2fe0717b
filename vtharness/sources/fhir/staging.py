"""Reads every file once, and keeps each resource's JSON by type in the private temporary folder."""

import glob
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from vtharness.contracts.errors import InputError
from vtharness.sources.duck_tables import literal
from vtharness.sources.fhir.export import Export, JsonFile
from vtharness.sources.fhir.shapes import SHAPES

Run = Callable[[str], list[Any]]

_OBJECT_BYTES, _MOST_OBJECT_BYTES = 1 << 24, (1 << 32) - 1
_HEAD = ["$.resourceType", "$.id", "$.meta.versionId", "$.meta.lastUpdated", "$.contained"]
_KEPT = ", ".join(map(literal, [*SHAPES, "Bundle"]))
_STAGE = f"""COPY (
    SELECT file, full_url, deleted, head[1] AS type, head[3] AS version,
        coalesce(head[2], replace(full_url, 'urn:uuid:', ''), md5(json)) AS id,
        coalesce(try_cast(head[4] AS TIMESTAMPTZ), sent) AS updated,
        json_extract_string(head[5], '$[*].resourceType') AS contained,
        CASE WHEN head[1] IN ({_KEPT}) THEN CAST(json AS TEXT) END AS json
    FROM (SELECT *, json_extract_string(json, {_HEAD}) AS head FROM ({{rows}}))
) TO {{to}} (FORMAT parquet, ROW_GROUP_SIZE_BYTES '16MB')"""
_ENTRIES = """
    SELECT file, entry.fullUrl AS full_url, entry.resource AS json,
        CASE WHEN upper(entry.request.method) = 'DELETE' THEN coalesce(entry.request.url, entry.fullUrl) END AS deleted,
        coalesce(try_cast(entry.response.lastModified AS TIMESTAMPTZ), if(deleted IS NULL, NULL, updated)) AS sent
    FROM (
        SELECT file, updated, unnest(from_json(json, '{{"entry": [{{"fullUrl": "TEXT", "resource": "JSON",
            "request": {{"method": "TEXT", "url": "TEXT"}}, "response": {{"lastModified": "TEXT"}}}}]}}').entry
        ) AS entry
        FROM read_parquet({staged}) WHERE type = 'Bundle')
    WHERE entry.resource IS NOT NULL OR upper(entry.request.method) = 'DELETE'"""

_PAGES_UNSEEN = """
    WITH links AS (
        SELECT unnest(from_json(json, '{"link": [{"relation": "TEXT", "url": "TEXT"}]}').link, recursive := true)
        FROM staged WHERE type = 'Bundle')
    SELECT count(*) FROM (
        SELECT url FROM links WHERE relation = 'next' EXCEPT SELECT url FROM links WHERE relation = 'self')"""


def stage(export: Export, run: Run, scratch: Path) -> list[str]:
    """Makes the view `staged`, whose `file` is a place in the export's files. Says what was not read."""
    groups: dict[tuple[str, bool], dict[int, Path]] = defaultdict(dict)
    for place, file in enumerate(export.files):
        if file.encoding == "utf-16":
            groups[file.layout, False][place] = _as_utf8(file, scratch / f"fhir-{place}.json")
        else:
            groups[file.layout, file.is_gzipped][place] = file.path
    names = (literal(scratch / f"fhir-{number}.parquet") for number in count())
    parts = []
    for (layout, is_gzipped), paths in groups.items():
        parts.append(next(names))
        try:
            _read(run, paths, layout, is_gzipped, parts[-1])
        except (duckdb.InvalidInputException, duckdb.IOException) as error:
            raise _fault([export.files[place] for place in paths], str(error)) from None
        while run(f"SELECT 1 FROM read_parquet({parts[-1]}) WHERE type = 'Bundle' LIMIT 1"):
            parts.append(next(names))
            run(_STAGE.format(rows=_ENTRIES.format(staged=parts[-2]), to=parts[-1]))
    if parts:
        run(f"CREATE OR REPLACE VIEW staged AS FROM read_parquet([{', '.join(parts)}])")
    if not parts or not run("SELECT 1 FROM staged WHERE type IS NOT NULL LIMIT 1"):
        raise InputError(f"{export.path} holds no FHIR resource: no JSON object there has a resourceType.")
    return _unread(export, run)


def _as_utf8(file: JsonFile, copy: Path) -> Path:
    with copy.open("w", encoding="utf-8") as out:
        out.writelines(file.text())
    return copy


def _read(run: Run, paths: dict[int, Path], layout: str, is_gzipped: bool, to: str) -> None:
    # DuckDB takes a name as a pattern.
    listed = ", ".join(literal(glob.escape(str(path))) for path in paths.values())
    size = _OBJECT_BYTES
    while True:
        rows = f"""SELECT {list(paths)}[CAST(file_index AS INT) + 1] AS file, CAST(NULL AS TEXT) AS full_url, json,
                CAST(NULL AS TEXT) AS deleted, CAST(NULL AS TIMESTAMPTZ) AS sent
            FROM read_json_objects([{listed}], format = '{layout}', maximum_object_size = {size},
                compression = '{"gzip" if is_gzipped else "uncompressed"}', hive_partitioning = false)"""
        try:
            run(_STAGE.format(rows=rows, to=to))
            return
        except duckdb.InvalidInputException as error:
            # Each thread holds a buffer of this size, so it grows only for a Bundle that needs it.
            if "maximum_object_size" not in str(error) or size == _MOST_OBJECT_BYTES:
                raise
            size = min(8 * size, _MOST_OBJECT_BYTES)


def _fault(files: list[JsonFile], message: str) -> InputError:
    """DuckDB's message may quote the file and may miscount its lines, so the suspects are read again."""
    suspects = [file for file in files if str(file.path) in message] or files
    for file in suspects:
        for _ in file.values():
            pass
    return InputError(f"{suspects[0].path} cannot be read as JSON, or the temporary folder's disk is full.")


def _unread(export: Export, run: Run) -> list[str]:
    untyped = "SELECT file, count(type) FROM staged WHERE deleted IS NULL GROUP BY file HAVING count(type) < count(*)"
    unread = [path for path in export.others if not path.name.upper().startswith(("LICENSE", "README"))]
    listed, present = 0, len(export.files)
    for place, typed in sorted(run(untyped)):
        file = export.files[place]
        if typed:
            lines = (line for line, one in file.values() if not (isinstance(one, dict) and one.get("resourceType")))
            at = f"at line {line}" if (line := next(lines, 0)) else "in a Bundle"
            raise InputError(f"{file.path} has JSON with no resourceType {at}, which is not FHIR.")
        manifests = [one for _, one in file.values() if isinstance(one, dict) and "transactionTime" in one]
        unread += [file.path] * (not manifests)
        listed += sum(len(one.get(part) or ()) for one in manifests for part in ("output", "deleted"))
        present -= 1
    notes = [f"a manifest of {listed:,} files, of which only {present:,} are there"] * (listed > present)
    if unread:
        # A file may be named after its patient.
        endings = ", ".join(sorted({path.suffix if path.suffix[1:].isalpha() else "other" for path in unread}))
        notes.append(f"{len(unread):,} of the files not read, as no FHIR JSON ({endings})")
    if outcomes := run("SELECT count(*) FROM staged WHERE type = 'OperationOutcome'")[0][0]:
        notes.append(f"{outcomes:,} OperationOutcome, in which the server may report what it did not export")
    if pages := run(_PAGES_UNSEEN)[0][0]:
        notes.append(f"{pages:,} of the links to a search's next page matched by no Bundle, so pages may be missing")
    return notes
