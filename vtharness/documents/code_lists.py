"""A study's own lists of codes or ingredients, from CSV files and workbooks in the layouts that people use."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from vtharness.contracts import limits
from vtharness.contracts.concepts import Code, System
from vtharness.contracts.errors import InputError
from vtharness.contracts.lists import CodeList
from vtharness.contracts.regex import Regex
from vtharness.documents import code_cells, concept_sets
from vtharness.documents.code_cells import spaced, systems_in, without_systems
from vtharness.documents.code_columns import LEAVES_OUT, Role, check_nothing_is_lost, is_a_subheading_of_exclusions
from vtharness.documents.files import read_text
from vtharness.documents.sheets import ATLAS_EXPRESSION, FILE_BYTES, SUFFIXES, Cell, Sheet, read_sheets

FILES, LISTS, CODES = 500, 1_000, 5_000
_HEADER_ROWS = 30
_ATLAS_RESOLVED = ("includedConcepts.csv", "mappedConcepts.csv")
# In order of precedence. A `term` describes one code, and a `group` may be a list or only a part of one.
_TITLES: list[tuple[Role, str]] = [
    ("system", r"(?:cod(?:e|ing) ?)?(?:system|sys|scheme|vocab(?:ulary)?|terminology|ontology)(?: name| id| type)?"),
    ("system", r"code ?type|icd ?(?:version|type|revision)|coding|classification"),
    ("kind", r"type|domain(?: id)?|kind|version|(?:code|event) category"),
    ("code", r"(?:(?:icd|diagnosis|diag|dx|procedure|px|concept|source|clinical|medical) ?)?code(?:s| s| value)?|icd"),
    (
        "drug",
        r"(?:active |drug )?(?:ingredient|substance|generic)s?(?: names?)?|(?:drug|medication|medicine)s?(?: names?)?",
    ),
    ("list", r"(?:(?:code|drug) ?)?(?:list|set)(?: ?name)?|(?:concept|value) ?set(?: ?name)?|phenotype(?: name)?"),
    (
        "list",
        r"(?:condition|variable|definition|outcome|comorbidity|covariate|exposure|disease|criterion)s?(?: ?name)?",
    ),
    ("group", r"name|concept|(?:drug )?(?:group|class)(?: ?name)?|category|label|diagnosis|procedure"),
    (
        "term",
        r"(?:code |long |short |concept )?(?:term|desc|description|title|display|text|meaning)|(?:code|concept) name",
    ),
    ("included", r"(?:is ?)?includ(?:e|ed)|keep|use"),
]
# All that may stand beside a system's name over a column of codes that count.
_BESIDE_A_SYSTEM = frozenset(
    """code codes s id ids concept concepts identifier value values list codelist diagnosis diagnoses diagnostic diag
    dx procedure procedures px range ranges prefix prefixes include included who num number""".split()
)
_OF_DRUGS = Regex(r"(?:drug|ingredient|medication|generic)s?(?: names?)?|names?")
_NO_CODE = Regex(r"(?i)|-|–|n/?a|none|null")


class Known(Protocol):
    def ingredients(self, name: str) -> tuple[str, ...]:
        """Raises a ValueError that says what is wrong with the name."""

    def usual_codes(self, name: str) -> tuple[Code, ...]: ...


def read_code_lists(paths: Sequence[Path], known: Known) -> tuple[CodeList, ...]:
    """A name may stand in several files only if each gives other systems' codes, or all give the same."""
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    limits.refuse_past(FILES, len(files), "Files of code lists", "Keep only those that the study uses.")
    found: dict[str, CodeList] = {}
    for one in (one for file in files for one in _lists_of(file, known)):
        found[spaced(one.name)] = _joined(found[spaced(one.name)], one) if spaced(one.name) in found else one
    limits.refuse_past(LISTS, len(found), "Code lists", "Keep only those that the study uses.")
    for key, one in found.items():
        rest = " ".join(re.sub(r"\b(?:codes? )?(?:to )?(?:excl|except)\w*(?: codes?)?", "", key).split())
        if rest != key and (not rest or rest in found):
            raise InputError(
                f'The list "{one.name}" in {one.origin} seems to take codes out of another, which it cannot do. '
                "Keep only the codes that count, or rename it."
            )
        limits.refuse_past(CODES, len(one.codes) + len(one.drugs), f'Entries in the list "{one.name}"', "Use ranges.")
        if one.codes and one.drugs:
            raise InputError(f'The list "{one.name}" in {one.origin} has both codes and ingredients. Keep one kind.')
    return tuple(found.values())


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"The code list {path} does not exist.")
    if not path.is_dir():
        return [path]
    # A folder's .txt is more often a note than a list, and ~$ marks a workbook's lock.
    suffixes = {*SUFFIXES, ".json", ".xls", ".ods"} - {".txt"}
    inside = [one for one in sorted(path.rglob("*")) if one.suffix.lower() in suffixes and one.is_file()]
    shown = [one for one in inside if not any(part.startswith((".", "~$")) for part in one.relative_to(path).parts)]
    # Beside a set's expression, ATLAS exports what it came to in ATLAS's own vocabulary.
    exports = {one.parent for one in shown if one.name == ATLAS_EXPRESSION}
    shown = [one for one in shown if one.parent not in exports or one.name not in _ATLAS_RESOLVED]
    if not shown:
        raise InputError(f"The folder {path} holds no .csv or .xlsx file, and no concept set in .json.")
    return shown


def _joined(one: CodeList, other: CodeList) -> CodeList:
    if (set(one.codes), set(one.drugs)) == (set(other.codes), set(other.drugs)):
        return one
    if one.drugs or other.drugs or {code.system for code in one.codes} & {code.system for code in other.codes}:
        raise InputError(f'{one.origin} and {other.origin} give different lists for "{one.name}". Keep or rename one.')
    return CodeList(name=one.name, codes=one.codes + other.codes, origin=f"{one.origin} and {other.origin}")


def _lists_of(path: Path, known: Known) -> list[CodeList]:
    found: list[CodeList] = []
    if path.suffix.lower() == ".json":
        limits.refuse_past(FILE_BYTES, path.stat().st_size, f"Bytes in {path}", "Keep only the concept sets.")
        found = concept_sets.read_json(read_text(path), path.stem, path.name)
    for divisions in read_sheets(path) if path.suffix.lower() != ".json" else ():
        tables = [table for sheet in divisions if (table := _table(sheet))]
        if sets := next(filter(None, (_concept_sets(sheet, bool(tables)) for sheet in divisions)), None):
            found += sets
        elif tables:
            found += max(tables, key=lambda table: len(table.roles)).lists(known)
        elif not re.search(r"(?i)read ?me|notes?$|about|cover|contents|info|change|version", divisions[0].names[0]):
            raise InputError(
                f'{path.parent / divisions[0].origin} has no header that names a column of codes. Head it "code", '
                '"ICD-10" or "ingredient", with "name" and "system" beside it if need be.'
            )
    if not found:
        raise InputError(f"{path} holds no code and no ingredient.")
    return found


def _concept_sets(sheet: Sheet, has_codes: bool) -> list[CodeList]:
    """Beside a column of codes, concept ids are a set only with ATLAS's other columns."""
    for place, row in enumerate(sheet.rows[:_HEADER_ROWS]):
        columns = concept_sets.columns_of([cell.text for cell in row])
        if columns and (not has_codes or columns.keys() & {*concept_sets.FLAGS, "set id"}):
            return concept_sets.read_table(sheet.rows[place:], sheet.names[0], sheet.origin)
    return []


def _role(title: str) -> Role | None:
    rest = without_systems(title)
    is_of_a_system = systems_in(title) or code_cells.names_another_system(title)
    if LEAVES_OUT.search(rest):
        return "excluded"
    if is_of_a_system and set(code_cells.without_other_systems(rest).split()) <= _BESIDE_A_SYSTEM:
        return "code"
    role = next((role for role, pattern in _TITLES if re.fullmatch(pattern, rest)), None)
    is_a_term = re.search(r"desc|term|name|title|label|text", rest)
    return "unclear" if (is_of_a_system and not is_a_term) or (not role and re.search(r"\bcodes?\b", rest)) else role


def _table(sheet: Sheet) -> "_Table | None":
    """A title above the header may name a system too, so the row that names most columns is taken."""
    tables = []
    for place, row in enumerate(sheet.rows[:_HEADER_ROWS]):
        roles = {column: role for column, cell in enumerate(row) if (role := _role(cell.text))}
        is_data = any(re.search(r"\d{3}|\b[A-Z]\d\d\b", cell.text) for cell in row)
        if {"code", "drug"} & set(roles.values()) and not is_data:
            tables.append(_Table(sheet, row, roles, sheet.rows[place + 1 :]))
            if len(roles) > 1:
                break
    return max(tables, key=lambda table: len(table.roles), default=None)


@dataclass
class _Table:
    sheet: Sheet
    header: list[Cell]
    roles: dict[int, Role]
    rows: list[list[Cell]]

    def lists(self, known: Known) -> list[CodeList]:
        names, naming = [], self._naming_column()
        entries: dict[str, dict[Code | str, None]] = {}
        rows = list(self._data())
        check_nothing_is_lost(self.header, self.roles, rows)
        self._check_names(rows, naming)
        for row in rows:
            # A name that is written once stands for the rows under it.
            if naming is not None and row[naming].text:
                names.append(" ".join(row[naming].text.replace("_", " ").split()))
            found = list(self._entries(row, known, names[-1] if names else self._own_name))
            if found and naming is None and not self._own_name:
                raise InputError(f'Nothing names the list in {self.sheet.origin}. Rename it, or add a column "name".')
            if found and naming is not None and not names:
                raise InputError(f"{row[naming].where} is empty, and must name the list.")
            if found:
                entries.setdefault(spaced(names[-1]) if names else "", {}).update(dict.fromkeys(found))
        written = {spaced(name): name for name in reversed(names)}
        return [
            CodeList(
                name=written.get(key) or self._own_name,
                codes=tuple(one for one in found if isinstance(one, Code)),
                drugs=tuple(one for one in found if isinstance(one, str)),
                origin=self.sheet.origin,
            )
            for key, found in entries.items()
        ]

    def _columns(self, *roles: Role) -> list[int]:
        return [column for role in roles for column, own in self.roles.items() if own == role]

    def _data(self) -> Iterator[list[Cell]]:
        width = max(column for column, cell in enumerate(self.header) if cell.text) + 1
        ends_in_a_term = self.roles.get(width - 1) == "term"
        for row in self.rows:
            if (beyond := [cell for cell in row[width:] if cell.text]) and not ends_in_a_term:
                raise beyond[0].fault("its column has no header. Put quotation marks around a cell with commas.")
            if is_a_subheading_of_exclusions(row) and row is not self.rows[-1]:
                raise InputError(
                    f"{row[0].where} heads codes to leave out, which a heading cannot do. Delete those rows."
                )
            if [cell.text for cell in row] != [cell.text for cell in self.header] and row[0].text[:1] != "#":
                yield row + [Cell("", row[0].where)] * (width - len(row))

    def _naming_column(self) -> int | None:
        """Beside `code,term`, a category only divides the file's one list."""
        if listed := self._columns("list"):
            return listed[0]
        groups = sorted(self._columns("group"), key=lambda column: spaced(self.header[column].text) != "name")
        is_one_list = self._columns("term") and not self._columns("system")
        return next((one for one in groups if not is_one_list or spaced(self.header[one].text) != "category"), None)

    @cached_property
    def _own_name(self) -> str:
        """ "opensafely-heart_failure-icd10.csv" names the list "heart failure"."""
        idle = r"^opensafely |\b(?:code ?lists?|codes?|list)\b|\d{4} \d\d \d\d.*"
        bare = (" ".join(re.sub(idle, "", without_systems(name)).split()) for name in self.sheet.names)
        return next(filter(None, bare), "")

    def _check_names(self, rows: list[list[Cell]], naming: int | None) -> None:
        """In stroke.csv, "name" may describe each code, and the one called "Stroke" is then not the whole list."""
        if naming is None or self.roles[naming] != "group":
            return
        names = [spaced(row[naming].text) for row in rows]
        wider = {spaced(row[one].text) for row in rows for one in self._columns("group") if one != naming}
        if len(set(names)) == len(names) > 1 and all(names) and set(names) & {self._own_name, *wider}:
            raise self.header[naming].fault('it could name each list or describe each code. Head it "list" or "term".')

    def _entries(self, row: list[Cell], known: Known, name: str) -> Iterator[Code | str]:
        coded = [column for column in self._columns("code") if not _NO_CODE.fullmatch(row[column].text)]
        # Beside a code, a drug's name only describes it, unless that is a diagnosis or a procedure.
        drugs = [column for column in self._columns("drug") if row[column].text]
        for column in coded + (drugs if drugs and all(self._is_icd(row, one) for one in coded) else []):
            if (cell := row[column]).is_struck and cell.text:
                raise cell.fault("it is struck out. Delete the row, or the line through it.")
            stated = [spaced(row[one].text) for one in self._columns("system", "kind")]
            is_drug = stated and _OF_DRUGS.fullmatch(stated[0]) and not systems_in(self.header[column].text)
            if is_drug or self.roles[column] == "drug":
                yield from _drugs_in(cell, known)
            else:
                codes = code_cells.codes_in(cell, self._system(row, column))
                if any(code.system.startswith("ICD9") and code.code.isdigit() for code in codes):
                    code_cells.check_zeros(cell, codes, known.usual_codes(name))
                yield from codes

    def _is_icd(self, row: list[Cell], column: int) -> bool:
        titles = (self.header[column], *(row[one] for one in self._columns("system")))
        return any("icd" in spaced(one.text) for one in titles) or bool(re.match(r"[A-Z]\d\d\b", row[column].text))

    def _system(self, row: list[Cell], column: int) -> System | None:
        title, kinds = self.header[column], [row[one] for one in self._columns("kind")]
        stated = [cell for one in self._columns("system") if (cell := row[one]).text]
        stated += [cell for cell in kinds if systems_in(cell.text) or cell.text in ("9", "10")]
        stated += [title] * bool(systems_in(title.text) or code_cells.names_another_system(title.text))
        if stated:
            system = code_cells.system_of(stated[0])
        elif code_cells.names_another_system(" ".join(self.sheet.names)):
            raise code_cells.unknown_system(Cell(self.sheet.names[0], f"The name of {self.sheet.origin}"))
        elif len(named := next(filter(None, map(systems_in, self.sheet.names)), [])) == 1:
            system = named[0]
        else:
            return None
        is_procedure = any(re.match(r"proc|px\b", spaced(cell.text)) for cell in (title, *kinds))
        procedures: dict[System, System] = {"ICD9CM": "ICD9Proc", "ICD10CM": "ICD10PCS"}
        return procedures.get(system, system) if is_procedure else system


def _drugs_in(cell: Cell, known: Known) -> Iterator[str]:
    for name in map(str.strip, re.split(r"[,;|\n]| or ", cell.text)):
        try:
            yield from known.ingredients(name) if not _NO_CODE.fullmatch(name) else ()
        except ValueError as error:
            raise cell.fault(str(error)) from None
