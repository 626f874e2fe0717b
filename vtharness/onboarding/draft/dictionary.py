"""A site's data dictionary: what each table and column is, and what their codes stand for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vtharness.contracts.errors import InputError
from vtharness.documents import blocks, sheets
from vtharness.documents.files import read_text
from vtharness.sources.engine import Table

_MARKDOWN = (".md", ".markdown")
# The first that a heading matches is its role.
_HEADINGS = {
    "label": r"(?:value|code|choice|option|level)s? (?:label|meaning|desc\w*|name|text)s?|decode",
    "codes": r"(?:allowed|permitted|permissible|possible|valid|coded) (?:values|codes)"
    r"|values|codes|value set|choices.*|coding",
    "text": r".*(?:desc|definition|comment|meaning|label|notes?|remark|explanation|details).*",
    "table": r"(?:source |db )?(?:table|entity|file|data ?set|view|relation)(?: ?(?:name|nm))?",
    "column": r"(?:source |db )?(?:column|col|field|variable|attribute|(?:data )?element)s?"
    r"(?: field)?(?: ?(?:name|nm))?|name",
    "code": r"value|code",
    "unit": r"units?(?: of measure\w*)?",
    "reference": r"references?|foreign key.*|fk|links? to",
}
_ITEM = re.compile(r"([\w.]+)\s*(?:\([^)]*\))?\s*(?::|[-–—]\s)\s*(.+)", re.DOTALL)

Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Entry:
    table: str
    """Or words, such as a heading, that hold its name. Empty where the entry is for that column in any table."""
    column: str
    text: str


@dataclass
class Dictionary:
    said: dict[tuple[str, str], str] = field(default_factory=dict)
    unmatched: int = 0
    """Entries for a table or column that the source lacks."""

    def of(self, table: str, column: str = "") -> str:
        return self.said.get((table, column), "")


def read_dictionary(path: Path, catalog: Sequence[Table]) -> Dictionary:
    if not path.is_file():
        raise InputError(f"The data dictionary {path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.suffix.lower() in _MARKDOWN:
        entries = list(_of_markdown(read_text(path)))
    elif path.suffix.lower() in sheets.SUFFIXES:
        entries = [entry for ways in sheets.read_sheets(path) for entry in max(map(_of_sheet, ways), key=len)]
    else:
        raise InputError(f"The data dictionary {path} cannot be read. Save it as .csv, .xlsx or .md.")
    if not entries:
        raise InputError(
            f"{path} describes no column. It needs a row of headings, such as table, column and description, and "
            "under it a row for each column."
        )
    found = _matched(entries, catalog)
    if not any(column for _, column in found.said):
        raise InputError(
            f"No column that {path} describes is in the source. Check that it is this source's dictionary."
        )
    return found


def _of_sheet(sheet: sheets.Sheet) -> list[Entry]:
    return list(_of_grid([[cell.text for cell in row] for row in sheet.rows], sheet.names[0]))


def _of_markdown(text: str) -> Iterator[Entry]:
    heading, is_first = "", False
    for block in blocks.read_blocks(text):
        if isinstance(block, blocks.Heading):
            heading, is_first = block.text, True
        elif isinstance(block, blocks.Table):
            yield from _of_grid([[blocks.plain_cell(cell) for cell in row] for row in block.rows], heading)
        elif block.marker and (item := _ITEM.match(block.text)):
            yield Entry(heading, item[1], "; ".join([item[2], *(child.text for child in block.children)]))
        elif is_first:
            is_first = False
            yield Entry(heading, "", block.text)


def _roles(row: Sequence[str]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for place, cell in enumerate(row):
        words = " ".join(re.findall(r"[^\W_]+", cell.casefold()))
        role = next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, words)), None)
        if role and len(words) < 40:
            found["of table" if role == "text" and words.startswith("table") else role].append(place)
    is_header = ("column" in found or "table" in found) and found.keys() & {"text", "label", "codes", "of table"}
    return dict(found) if is_header else {}


def _of_grid(grid: Grid, title: str) -> Iterator[Entry]:
    """A table's name may stand in its own column, in that column's first row only, in a line above, or as the title."""
    roles: dict[str, list[int]] = {}
    table, column = title, ""
    for row in grid:
        filled = [cell for cell in row if cell]
        if headed := _roles(row):
            roles = headed
            continue
        said = {role: [row[at] for at in places if at < len(row) and row[at]] for role, places in roles.items()}
        if len(filled) == 1 and (not roles or ("table" not in roles and re.match(r"(?i)table\b", filled[0]))):
            table = f"{title} {filled[0]}"
        elif roles:
            table = next(iter(said.get("table", ())), table)
            column = next(iter(said.get("column", ())), column if said.get("code") else "")
            texts = [
                f"; {one}" if at else one for at, one in enumerate((*said.get("text", ()), *said.get("label", ())))
            ]
            if said.get("code") and texts:
                texts = [*texts[:-1], f"; {said['code'][0]} = {texts[-1].removeprefix('; ')}"]
            texts += [f"({one})" for one in (*said.get("unit", ()), *said.get("reference", ()))]
            texts += [f": {one}".replace("\n", "; ") for one in said.get("codes", ())]
            yield from (Entry(table, "", text) for text in said.get("of table", ()))
            yield from [Entry(table, column, " ".join(texts))] * bool(texts)


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"(?i)\.(?:csv|tsv|parquet)(?:\.gz)?$", "", name.strip()).casefold())


def _matched(entries: Sequence[Entry], catalog: Sequence[Table]) -> Dictionary:
    tables = {_folded(name): table for table in catalog for name in (table.name.rpartition(".")[2], table.name)}
    holders = defaultdict(list)
    for table in catalog:
        for column in table.columns:
            holders[_folded(column.name)].append((table.name, column.name))
    texts: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    unmatched = 0

    def table_in(words: str) -> Table | None:
        names = (words, *reversed(re.findall(r"\w+", words)))
        return next((tables[_folded(name)] for name in names if _folded(name) in tables), None)

    names_tables = any(table_in(entry.table) for entry in entries)
    for entry in entries:
        owner, _, name = entry.column.rpartition(".")
        found = table_in(owner or entry.table)
        places = [(found.name, "")] if found and not name else holders[_folded(name)] * bool(name)
        places = [place for place in places if (place[0] == found.name if found else not (names_tables or owner))]
        unmatched += bool(name) and not places
        for place in places:
            texts[place][" ".join(entry.text.split())] = None
    return Dictionary({place: " ".join(said) for place, said in texts.items()}, unmatched)
