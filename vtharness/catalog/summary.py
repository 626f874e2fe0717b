"""A shareable profile as text of a bounded size, for a reasoner."""

from collections import Counter
from collections.abc import Sequence

from vtharness.catalog import wording
from vtharness.catalog.wording import amount, name
from vtharness.contracts.profile import ColumnProfile, Profile, TableProfile
from vtharness.knowledge.search import tokens, within

_ONE_TABLE, _MOST_TABLES = 450, 40


def summary(shared: Profile, budget: int = 3_000, first: Sequence[str] = ()) -> str:
    """At most `budget` tokens. The tables in `first` come before the others, and those that do not fit are named."""
    patient = shared.patient
    lines = [
        f"The source has {len(shared.tables):,} tables.",
        f"The patient is {name(patient.table)}.{name(patient.column)}."
        if patient
        else "No table of patients was found.",
    ]
    if shared.unreadable:
        lines.append(f"Could not be read: {', '.join(within(budget // 20, map(name, shared.unreadable)))}.")
    places = {table: place for place, table in enumerate(first)}
    tables = sorted(by_interest(shared), key=lambda one: places.get(one.name, len(places)))
    room = budget - tokens("\n".join(lines)) - 20
    written = {one.name: card(one, min(_ONE_TABLE, room // 2)) for one in tables[:_MOST_TABLES] if one.rows}
    kept = within(room * 9 // 10, written, written.__getitem__)
    cards, rest = [written[one] for one in kept], [one.name for one in tables if one.rows and one.name not in kept]
    if rest:
        named = within(room - tokens("\n".join(cards)), map(name, rest))
        cards.append(f"Other tables with rows: {', '.join([*named, *['...'] * (len(named) < len(rest))])}")
    return "\n".join([*lines, *cards])


def by_interest(profile: Profile) -> list[TableProfile]:
    """The patient's table, those that paths lead through, patients' records, their dictionaries, and the rest."""
    passed = Counter(join.target for table in profile.tables for join in table.path or ())
    looked_up = {join.target for table in profile.tables if table.path is not None for join in table.joins}

    def place(table: TableProfile) -> tuple[object, ...]:
        signs = sum(any(getattr(one, sign) for one in table.columns) for sign in ("times", "codes", "is_unit"))
        return (-passed[table.name], table.path is None, table.name not in looked_up, -signs, -table.rows, table.name)

    return sorted(profile.tables, key=place)


def card(table: TableProfile, budget: int) -> str:
    facts = [f"{amount(table.rows)} rows"]
    facts += [f"{amount(table.patients)} patients"] if table.patients else []
    facts += [f"key {name(key)}" for key in table.keys[:2]]
    facts += [f"{amount(table.duplicates)} duplicate rows"] * bool(table.duplicates)
    head = f"- {name(table.name)}: {', '.join(facts)}"
    joins = [
        f"  {name(one.column)} = {name(one.target)}.{name(one.key)} ({wording.measures(one)})"
        for one in sorted(table.joins, key=lambda one: one not in (table.path or ()))
    ]
    lines = [head, *within(budget // 3, joins)]
    room = budget - tokens("\n".join(lines))
    return "\n".join([*lines, f"  {cells(table, room)}"])


def cells(table: TableProfile, budget: int) -> str:
    """What the columns hold. Values are the first thing to go where room is short."""
    joined = {join.column for join in table.joins}
    columns = [one for one in table.columns if one.kind != "empty" and not (one.kind == "id" and one.name in joined)]
    for most in (8, 3, 0):
        lines = [_column(one, table, most) for one in columns]
        if len(kept := within(budget - 8, lines)) == len(lines):
            break
    return "; ".join([*kept, *[f"and {len(lines) - len(kept)} more"] * (len(kept) < len(lines))])


def _column(column: ColumnProfile, table: TableProfile, most: int) -> str:
    words = [wording.form(column), *wording.oddities(column, table)]
    if column.missing >= table.rows / 20 > 0:
        words.append(f"empty in {wording.portion(column.missing, table.rows)}")
    # Of a standard code, the system says all that a binding needs.
    if most and column.values and not column.numbers and all(one.system == "local" for one in column.codes):
        words.append(wording.listed(column.values, most))
    return f"{name(column.name)} ({', '.join(words)})"
