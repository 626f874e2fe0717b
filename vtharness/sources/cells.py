"""What all engines share in reading a cell of text as a time or a number.

A cell that cannot be read stops the query and names its column. It is never skipped, and never printed.
"""

UNREADABLE = "unreadable cell"
BLANKS = ("", "NA", "N/A", "#N/A", "NULL", "NAN", "NAT", r"\N")
BLANKS_SQL = ", ".join(f"'{blank}'" for blank in BLANKS)


def style_probe(kind: str, cell: str, relation: str) -> str:
    """SQL that gives the one way in which a whole column can be read, or null if there is none or two."""
    if kind == "number":
        # 1,234 could be a thousand; only a column that also has 1,2 or 0,234 shows a decimal comma.
        shown = r"'^\s*-?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)\s*$'"
        proof = f"bool_or(regexp_matches({cell}, {shown})) AND NOT bool_or(contains({cell}, '.'))"
        return f"SELECT CASE WHEN {proof} THEN 'decimal comma' END FROM {relation}"
    first, second = (
        rf"max(try_cast(regexp_extract({cell}, '^\s*(\d\d?)[-./](\d\d?)[-./]\d{{4}}', {group}) AS INTEGER))"
        for group in (1, 2)
    )
    return (
        f"SELECT CASE WHEN {first} > 12 AND {second} <= 12 THEN 'day first' "
        f"WHEN {second} > 12 AND {first} <= 12 THEN 'month first' END FROM {relation}"
    )


def explain(kind: str, place: str, shape: str) -> str:
    if kind == "number":
        return (
            f"{place} holds a cell shaped like {shape}, which is not clearly a number. Write numbers like 1234.5; "
            "if the column also holds words, bind it as `result`."
        )
    return (
        f"{place} holds a cell shaped like {shape}, which is not clearly a date. Write dates like 2024-01-31, or give "
        "`dates: {order: day first}` or `month first` in a skill's Grounding section."
    )
