"""Finds every table's joins: those that are declared, then by name, then by their values alone. Each is measured."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from vtharness.catalog.glances import Glance
from vtharness.catalog.links import Link, Links, Place, measured
from vtharness.catalog.probes import Overlap, Probes, quoted, rows_of
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.profile import JoinProfile
from vtharness.contracts.regex import Regex
from vtharness.knowledge.skills import Section

PERSON = Regex(
    r"patient|person|prsn|people|subject|member|benefici|enrollee|demograph|(?<![a-z])(?:pat|pt|mpi|mrn)(?![a-z])|pid$"
)
STAY = Regex(r"stay|visit|enc(?:ounter|ntr|(?![a-z]))|adm|episode|csn")
_ROW_NUMBER = Regex(r"(?:row|line|record|rec)?_?(?:id|key|pk|no|nr|num|number)|index|row|unnamed.*|uuid")
_ENDING = Regex(r"_?(?:id|key|pk|fk|sk|no|nr|num|nbr|number|ref|code|cd)$")
_MOST_TRIED, _FEWEST_VALUES, _NEARLY_ALL, _COVERED = 3, 10, 0.9, 0.5


def joined(link: Link, found: Overlap) -> JoinProfile:
    ratios = {"fan_out": round(found.rows_per_key, 3), "rows_per_key": round(found.own_rows_per_key, 3)}
    return JoinProfile(**vars(link), keys=found.keys, found=found.found, **ratios)


def as_link(join: JoinProfile) -> Link:
    return Link(join.table, join.column, join.target, join.key, join.basis)


def find_joins(glances: Mapping[str, Glance], sections: Sequence[Section], probes: Probes) -> list[JoinProfile]:
    finder = _Finder(glances, probes)
    claims = Links({name: one.table for name, one in glances.items()}, None, sections, probes)
    for name in glances:
        for link in dict.fromkeys(claims.claimed(name)):
            finder.accept(link)
    for place in finder.unjoined():
        any(map(finder.accept, finder.by_name(*place)))
    finder.by_values()
    return list(finder.joins.values())


def _stem(name: str) -> str:
    """Patients, PATIENT_ID and dim_patient are one thing."""
    bare = re.sub(r"^(?:d|dim|tbl|ref|lk|lu)_", "", name.rpartition(".")[2])
    return re.sub(r"[\W_]", "", _ENDING.sub("", bare)).removesuffix("s")


def _is_entry(table: Glance, key: str) -> bool:
    """Of a dictionary. In a few rows of events, a code is unique only by chance."""
    before = takewhile(key.__ne__, (name for name in table.columns if not _ROW_NUMBER.fullmatch(name)))
    kinds = [table.columns[name].kind for name in before]
    return (
        key in table.table.keys
        or not kinds
        or (kinds in (["code"], ["category"]) and table.columns[key].kind == "code")
    )


class _Finder:
    def __init__(self, glances: Mapping[str, Glance], probes: Probes) -> None:
        self._glances, self._probes = glances, probes
        self.joins: dict[tuple[str, str, str], JoinProfile] = {}
        self._owners: dict[str, list[Place]] = defaultdict(list)
        for name, one in glances.items():
            for key in one.keys:
                if _ROW_NUMBER.fullmatch(key):
                    self._owners[_stem(name)] += [(name, key)] * (not key.startswith("row"))
                elif one.columns[key].kind == "id" or _is_entry(one, key):
                    self._owners[_stem(key)].append((name, key))
        for places in self._owners.values():
            places.sort(key=self._claim)

    def _claim(self, place: Place) -> tuple[object, ...]:
        """Of tables that all have one key, the first is the one whose own key it is."""
        name, key = place
        one = self._glances[name]
        is_named = _stem(key) in ("", _stem(name)) or any(
            kind.search(key) and kind.search(name) for kind in (PERSON, STAY)
        )
        is_exact = one.columns[key].distinct == one.rows
        return (not is_named, not is_exact, -one.columns[key].distinct, key not in one.table.keys, len(name), name)

    def accept(self, link: Link) -> bool:
        is_back = link.basis != "declared" and (link.target, link.key, link.table) in self.joins
        if is_back or (link.table, link.column, link.target) in self.joins or not self._glances[link.table].rows:
            return False
        if found := measured(link, self._probes):
            self.joins[link.table, link.column, link.target] = joined(link, found)
        return bool(found)

    def unjoined(self) -> list[Place]:
        done = {(table, column) for table, column, _ in self.joins}
        places = ((name, column) for name, one in self._glances.items() for column in one.samples)
        return [place for place in places if place not in done and not _ROW_NUMBER.fullmatch(place[1])]

    def by_name(self, table: str, column: str) -> Iterator[Link]:
        own = self._glances[table]
        # As in ordering_provider_id.
        words = column.split("_")
        stems = [
            _stem("_".join(words[start:]))
            for start in range(len(words) if own.columns[column].kind in ("id", "code") else 1)
        ]
        owners = next((self._owners[stem] for stem in stems if stem and self._owners.get(stem)), [])
        if (table, column) in owners:
            owners = owners[: owners.index((table, column))]
        shares = {place: self._seen(own.samples[column], place) for place in owners[:20] if place[0] != table}
        likely = sorted((place for place in shares if shares[place] > 0.3), key=lambda place: -round(shares[place], 1))
        return (Link(table, column, *place, "same name") for place in likely[:_MOST_TRIED])

    def _seen(self, values: list[str], key: Place) -> float:
        """The share of the values that the key may have."""
        one = self._glances[key[0]]
        if not one.is_whole:
            return 1
        return float(pc.mean(pc.is_in(pa.array(values, pa.string()), one.keys[key[1]])).as_py() or 0)

    @cached_property
    def _sought(self) -> dict[Place, list[str]]:
        """The columns whose values could show a join. A table's own serial numbers overlap with any others."""
        targets = {(join.target, join.key) for join in self.joins.values()}
        sought = {}
        for table, column in self.unjoined():
            one = self._glances[table]
            values, kind = one.samples[column], one.columns[column].kind
            is_numeric = all(map(str.isdecimal, values))
            is_serial = is_numeric and column in one.keys and len(min(values, key=len, default="")) < 4
            is_amount = (
                kind == "number"
                and len(min(values, key=len, default="")) < 4
                and not PERSON.search(column)
                and not STAY.search(column)
            )
            if len(values) >= _FEWEST_VALUES and (table, column) not in targets and not is_serial and not is_amount:
                sought[table, column] = values
        return sought

    def _holders(self) -> dict[str, list[Place]]:
        """For each sought value, and the number after it: the keys that have it."""
        wanted = sorted({text for values in self._sought.values() for one in values for text in (one, _next(one))})
        listed, holders = pa.array(wanted, pa.string()), defaultdict(list)
        joined_already = {(table, column) for table, column, _ in self.joins}
        places = [place for owners in self._owners.values() for place in owners if place not in joined_already]
        whole = [place for place in places if self._glances[place[0]].is_whole]
        if whole:
            keys = [self._glances[table].keys[key] for table, key in whole]
            lists = pa.array([one.to_pylist() for one in keys], pa.list_(pa.string()))
            is_wanted = pc.is_in(lists.flatten(), listed)
            owners = pc.list_parent_indices(lists).filter(is_wanted).to_pylist()
            for value, owner in zip(lists.flatten().filter(is_wanted).to_pylist(), owners, strict=True):
                holders[value].append(whole[owner])
        for table, key in places:
            if not self._glances[table].is_whole and any(other != table for other, _ in self._sought):
                with suppress(VtharnessError):
                    for value in self._probes.among(rows_of(table, {"encounter": quoted(key)}), wanted):
                        holders[value].append((table, key))
        return holders

    def by_values(self) -> None:
        holders = self._holders() if self._sought else {}
        for (table, column), values in self._sought.items():
            held = Counter(place for value in values for place in holders.get(value, ()))
            after = Counter(place for value in values if value.isdecimal() for place in holders.get(_next(value), ()))
            likely = [place for place, n in held.items() if n >= _NEARLY_ALL * len(values) and place[0] != table]
            # Where a key has every number, it has these by chance, unless they are about all that it has.
            dense = {place for place in likely if after[place] > 0.5 * len(values)}
            likely = [place for place in likely if place not in dense or self._may_mean(table, column, place)]
            likely.sort(key=lambda place: (place in dense, self._glances[place[0]].rows, self._claim(place)))
            for place in likely[:_MOST_TRIED]:
                link = Link(table, column, *place, "overlap only")
                if self._is_parent(link) and (found := measured(link, self._probes)) and found.share >= _NEARLY_ALL:
                    if place not in dense or found.found >= _COVERED * found.target_keys:
                        self.joins[table, column, link.target] = joined(link, found)
                        break

    def _may_mean(self, table: str, column: str, place: Place) -> bool:
        """Serial numbers count only for a patient or a stay, and a name that says which must not say the other."""
        key = " ".join(place)
        if said := [kind for kind in (STAY, PERSON) if kind.search(column)]:
            return bool(said[0].search(key)) or (not (STAY.search(key) or PERSON.search(key)) and self._is_hub(place))
        is_joined = any(join[0] == table for join in self.joins)
        return not is_joined and bool(STAY.search(key) or PERSON.search(key))

    def _is_hub(self, place: Place) -> bool:
        return len(self._glances) < 30 or any((join.target, join.key) == place for join in self.joins.values())

    def _is_parent(self, link: Link) -> bool:
        """Of two keys with the same values, one leads to the other and not back."""
        own = self._glances[link.table]
        return link.column not in own.keys or self._claim((link.target, link.key)) < self._claim(
            (link.table, link.column)
        )


def _next(value: str) -> str:
    return str(int(value) + 1) if value.isdecimal() and len(value) < 20 else value
