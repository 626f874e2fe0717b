"""What a code list says beside its names and codes. Whatever could change which codes count is refused."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from vtharness.contracts.regex import Regex
from vtharness.documents.code_cells import spaced
from vtharness.documents.sheets import Cell

# An `unclear` column speaks of codes, and not plainly of those that count.
Role = Literal["list", "group", "term", "system", "kind", "code", "drug", "excluded", "included", "unclear"]

LEAVES_OUT = Regex(r"\b(?:(?:is)?excl|except|omit|ignor|remov|drop|reject|(?:not|without|minus)\b)")
_LEFT_OUT = Regex(
    r"(?:to )?(?:excl(?:ude|uded|usion|usions)?|omit(?:ted)?|ignored?|removed?|drop(?:ped)?|reject(?:ed)?|deleted?)\b"
    r"|(?:do not|don t|not) (?:use|includ|count)\w*"
)
_NARROWS = Regex(r"\b(?:routes?|doses?|dosage|strength|position|setting|match\w*|exact)\b")
_UNRESTRICTED = Regex(r"|any(?: \w+)?|all(?: \w+)?|n ?a|prefix|starts ?with")
_A_CODE = Regex(r"(?:[A-Z]\d\d(?:\.?\d{1,4})?|\d{3}\.\d\d?)(?:\.?[x*%])?(?: ?[-–,;] ?\S.*)?")
YES = frozenset(("1", "y", "yes", "true", "t", "x", "include", "included", "keep", "✓", "✔"))
NO = frozenset(("0", "n", "no", "false", "f", "-", ""))
_CANNOT = (
    "a mark or a column cannot leave codes out, and a wider code could still match this one. Remove it, and write "
    'any exception in the cell of the wider code, as in "I21 except I21.A".'
)


def check_nothing_is_lost(header: Sequence[Cell], roles: Mapping[int, Role], rows: Sequence[Sequence[Cell]]) -> None:
    read = {_undotted(row[column]) for row in rows for column, role in roles.items() if role == "code"}
    for column, title in enumerate(header):
        role, cells = roles.get(column), [row[column] for row in rows if column < len(row)]
        if role in ("code", "drug"):
            continue
        if marked := next((cell for cell in cells if _is_left_out(cell, role)), None):
            raise marked.fault(_CANNOT)
        if role not in ("excluded", "included") and (cause := _cause(title, role, cells, read)):
            raise title.fault(cause)


def is_a_subheading_of_exclusions(row: Sequence[Cell]) -> bool:
    """Such as "Codes to exclude:", alone on its row."""
    first, *others = [spaced(cell.text) for cell in row if cell.text]
    return not others and bool(re.match(r"(?:\w+ ){0,2}(?:exclu[ds]|except|omit)", first))


def _is_left_out(cell: Cell, role: Role | None) -> bool:
    if role in ("excluded", "included"):
        return cell.text.casefold() not in (YES if role == "included" else NO)
    # A name or a term may well begin so: "Drop attack".
    return bool((_LEFT_OUT.fullmatch if role in ("list", "group", "term") else _LEFT_OUT.match)(spaced(cell.text)))


def _cause(title: Cell, role: Role | None, cells: Sequence[Cell], read: set[str]) -> str:
    """Why the column cannot be passed over, if it cannot."""
    unread = [cell.text for cell in cells if cell.text and _undotted(cell) not in read]
    has_codes = any(re.search(r"\d\d", one) for one in unread) if role == "unclear" else False
    if has_codes or (not role and unread and all(map(_A_CODE.fullmatch, unread))):
        return (
            'it does not say whether its codes count. Head it with only their system, as in "ICD-10", write a range '
            "in one cell, or remove the column."
        )
    marks = {cell.text.casefold() for cell in cells}
    if marks & YES and marks & NO and len(marks - YES - NO) < 2 and "2" not in marks:
        return "its yes and no may choose among the rows. Keep only the rows that count, and remove the column."
    if (
        not role
        and _NARROWS.search(spaced(title.text))
        and not all(_UNRESTRICTED.fullmatch(spaced(one)) for one in marks)
    ):
        return "a list cannot narrow how its entries match. Remove the column, and say that in the protocol."
    return ""


def _undotted(cell: Cell) -> str:
    return cell.text.replace(".", "")
