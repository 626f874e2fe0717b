"""One statement that gives every generated covariate of the base cohort, as sparse rows."""

from collections.abc import Mapping

from sqlglot import exp

from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.context import Context
from vtharness.compiler.events import EventRows, stay_events
from vtharness.compiler.scans import COHORT, Scans, selected
from vtharness.compiler.sql import Steps, column, date_of, named, one_of, over, select, sql, table, union_all
from vtharness.contracts import method_words
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import DEATH, ICD
from vtharness.contracts.generated import Family, FamilyPlan, GeneratedPlan
from vtharness.contracts.grounding import Selector
from vtharness.contracts.plans import Feed, RulePlan, Supply
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Clock

_ALL = Selector(everything=True)
_KEY = ("family", "code", "unit")
_NO_TEXT, _ONE = "CAST(NULL AS TEXT)", "CAST(1 AS DOUBLE)"
_CODED = ("patient", "code", "name", "unit")
_LINK = ("ancestor", "descendant")
_DRUG_GROUP = "LOWER(class) = 'ingredient' OR system = 'ATC'"
_PLAIN = "LOWER(TRIM($name))"
_UNMAPPED = "0"  # The id that a vocabulary gives to what it has no concept for.
_FROM_AGE = "CAST(FLOOR(age / 5.0) * 5 AS INT)"
_OF_THE_PERSON = {
    "age_group": f"CAST({_FROM_AGE} AS TEXT) || ' to ' || CAST({_FROM_AGE} + 4 AS TEXT)",
    "sex": "sex",
    "race": "race",
    "year": "CAST(YEAR(index_time) AS TEXT)",
    "month": "CAST(MONTH(index_time) AS TEXT)",
}


def compile_generated(plan: GeneratedPlan, bindings: Mapping[str, Binding], clock: Clock) -> exp.Select:
    """A row with a `patient` holds a `covariate`'s `value`. One without gives that covariate's `family` and `name`."""
    return _Generator(plan, bindings, clock).statement()


def _over(rows: exp.Query, *columns: exp.Expr | str) -> exp.Select:
    return over(rows, "e", *columns)


def _cells(**templates: str) -> list[exp.Expr]:
    return [named(sql(template), name) for name, template in templates.items()]


class _Generator:
    def __init__(self, plan: GeneratedPlan, bindings: Mapping[str, Binding], clock: Clock) -> None:
        self._plan, self._bindings, self._clock = plan, bindings, clock
        self._scans, self._steps = Scans(bindings), Steps()
        self._context = Context(self._scans, self._steps, clock)
        self._n_grouped = 0

    def statement(self) -> exp.Select:
        parts = []
        for place, one in enumerate(self._plan.families):
            rows = self._of_the_person(one) if one.family.is_of_the_person else self._of_the_record(one)
            step = self._steps.add(f"family_{place}", rows, method_words.family(one.family))
            cells = ("patient", named(exp.convert(place), "family"), "code", "unit", "name", "value")
            parts.append(select(*cells).from_(table(step)))
        found = self._steps.add("found", union_all(parts), "Every family's rows", materialized=True)
        listed = self._steps.add("covariates", self._numbered(found), "Each covariate, once", materialized=True)
        blank = _cells(family="CAST(NULL AS INT)", name=_NO_TEXT)
        values = select(column("patient", "f"), column("covariate", "c"), column("value", "f"), *blank)
        same = sql("c.family = f.family AND c.code = f.code AND c.unit = f.unit")
        values.from_(table(found, "f"), copy=False).join(table(listed, "c"), on=same, copy=False)
        names = select(exp.null(), "covariate", exp.null(), "family", "name").from_(table(listed))
        query = _over(union_all([values, names]), "patient", "covariate", "value", "family", "name")
        return self._scans.steps(of_cohort=True).before(query, self._steps)

    def _numbered(self, found: str) -> exp.Select:
        distinct = select(*_KEY, *_cells(name="MIN(name)")).from_(table(found)).group_by(*_KEY)
        query, names = _over(distinct, *(column(part, "e") for part in _KEY)), [sql("MIN(e.name)")]
        for name in (one for one in self._plan.lookups if self._bindings[one].kind == "vocabulary"):
            entries = compile_binding(self._bindings[name], ["concept", "system", "code", "name"])
            alias = f"v{len(names)}"
            on = sql(f"{alias}.concept = e.code")
            query.join(entries.subquery(alias, copy=False), on=on, join_type="left", copy=False)
            names.append(sql(f"MIN({alias}.name || ' (' || {alias}.system || ' ' || {alias}.code || ')')"))
        label = exp.Coalesce(this=names[0], expressions=[*names[1:], sql("'concept ' || e.code")])
        return query.select(
            named(sql("$label || CASE WHEN e.unit = '' THEN '' ELSE ' in ' || e.unit END", label=label), "name"),
            *_cells(covariate="CAST(ROW_NUMBER() OVER (ORDER BY e.family, e.code, e.unit) - 1 AS INT)"),
            copy=False,
        ).group_by(*(column(part, "e") for part in _KEY), copy=False)

    def _of_the_person(self, plan: FamilyPlan) -> exp.Select:
        fact, rows = plan.family.of, table(COHORT)
        if fact == "race":
            parts = [
                select("patient", "race").from_(table(self._scans.rows(name, _ALL, ["race"]))) for name in plan.fields
            ]
            agreed = _over(union_all(parts), "patient", *_cells(race="MIN(race)")).group_by("patient")
            rows = table(
                self._steps.add("person_race", agreed.having(sql("MIN(race) = MAX(race)")), "Where rows agree")
            )
        elif plan.fields:
            rows = table(self._context.person(list(plan.fields), [fact.removesuffix("_group")]))
        said = _OF_THE_PERSON[fact]
        query = select("patient", *_cells(code=said, unit="''", name=said, value=_ONE)).from_(rows)
        return query.where(sql("$said <> ''", said=sql(said)), copy=False)

    def _of_the_record(self, plan: FamilyPlan) -> exp.Select:
        family = plan.family
        parts = [self._coded(plan, name) for name in plan.fields]
        rows, value = union_all(parts), _ONE
        if family.of == "visit_count":
            rows, value = _over(rows, exp.Star()).distinct(), "CAST(COUNT(*) AS DOUBLE)"
        elif family.of == "measurement_value":
            place = "RANK() OVER (PARTITION BY patient, code, unit ORDER BY time DESC)"
            ranked = _over(_over(rows, exp.Star()).distinct(), exp.Star(), *_cells(place=place))
            rows, value = _over(ranked, exp.Star()).where(sql("place = 1")), "ROUND(AVG(value), 9)"
        query = _over(rows, "patient", "code", "unit", *_cells(name="MIN(name)", value=value))
        return query.where(sql("code <> ''"), copy=False).group_by("patient", "code", "unit", copy=False)

    def _coded(self, plan: FamilyPlan, name: str) -> exp.Select:
        """`patient`, `code`, `name` and `unit`. The name is null where a vocabulary has it."""
        family, fields = plan.family, plan.fields[name]
        binding, query = self._bindings[name], self._in_window(family, name, fields)

        def cell(field: str) -> exp.Expr:
            if field not in fields:
                return sql(_NO_TEXT)
            self._scans.also(name, _ALL, [field])
            return column(field, "e")

        unit = sql("''")
        if family.primary:
            query.where(sql("LOWER($position) = 'primary'", position=cell("position")), copy=False)
        if family.of == "measurement_value":
            query.select(cell("value"), copy=False).where(sql("ABS(e.value) < 1e100"), copy=False)
            unit = sql("COALESCE($unit, '')", unit=cell("unit"))
        if family.of == "visit_count":
            query.select(named(cell("code"), "kind"), copy=False)
            code = label = sql("$name", name=name.replace("_", " "))
        elif binding.lookup:
            code, label = cell("code"), sql(_NO_TEXT)
            query.where(sql("$code <> $unmapped", code=code, unmapped=_UNMAPPED), copy=False)
        elif "code" in fields:
            code, label = self._by_code(name, cell("code"), cell("name"))
        else:
            code = label = sql(_PLAIN, name=cell("name"))
        query.select(named(code, "code"), named(label.copy(), "name"), named(unit, "unit"), copy=False)
        if name in plan.grouped:
            return self._grouped(query, name)
        return _over(query, *_CODED) if family.grouped else query

    def _by_code(self, name: str, code: exp.Expr, label: exp.Expr) -> tuple[exp.Expr, exp.Expr]:
        """A row with no code goes by its name."""
        if self._bindings[name].searchable - {"local"}:
            self._scans.also(name, _ALL, ["system"])
            key = sql("e.system || ' ' || UPPER(REPLACE($code, '.', ''))", code=code)
        else:
            # Two bindings' own codes may mean different things.
            key = sql("$binding || $code", binding=f"{name} ", code=code)
        parts = {"key": key, "label": label, "plain": sql(_PLAIN, name=label)}
        return sql("COALESCE($key, $plain)", **parts), sql(
            "COALESCE($label || ' (' || $key || ')', $key, $plain)", **parts
        )

    def _in_window(self, family: Family, name: str, fields: tuple[str, ...]) -> exp.Select:
        """`patient` and `time` of the rows `e`, with the same meaning of a window as in any rule."""
        assert family.window
        window = family.window if "end" in fields else family.window.model_copy(update={"holds": None})
        # The concept only joins the events to their supply.
        supplies = [Supply(concept=DEATH, feeds=(Feed(binding=name, selector=_ALL),))]
        for kind, rows in self._plan.stays.items():
            feeds = tuple(Feed(binding=one.binding, selector=one.selector) for one in rows)
            supplies.append(Supply(concept=stay_events(kind).concepts[0], feeds=feeds))
        reader = EventRows(RulePlan(id="generated", supplies=tuple(supplies)), self._scans, self._context, self._clock)
        query = reader.moments(Events(concepts=(DEATH,), window=window))
        assert isinstance(query, exp.Select)
        if (self._clock, self._bindings[name].clock) == ("timestamp", "date"):
            # What has only the date of time zero may have come after it.
            query.where(sql("e.time < $day", day=date_of(column("index_time", "e"))), copy=False)
        for one in (one for one in self._plan.without if one.binding == name):
            self._scans.also(name, one.selector, [])
            query.where(sql("NOT COALESCE($left_out, FALSE)", left_out=selected(one.selector, "e")), copy=False)
        return query

    def _grouped(self, rows: exp.Select, name: str) -> exp.Select:
        """Left-out rows are gone by now, so a study drug's class counts only its other members."""
        binding = self._bindings[name]
        self._n_grouped += 1
        step = self._steps.add(f"codes_{self._n_grouped}", _over(rows, *_CODED).distinct(), "Codes in the window")
        own = select(*_CODED).from_(table(step))
        if not binding.lookup or not binding.lookup.ancestry:
            first_three = "SPLIT_PART(code, ' ', 1) || ' ' || LEFT(SPLIT_PART(code, ' ', 2), 3)"
            groups = select("patient", *_cells(code=first_three, name=f"'any in ' || {first_three}"), "unit")
            groups.from_(table(step), copy=False).where(one_of(sql("SPLIT_PART(code, ' ', 1)"), ICD), copy=False)
            return _over(union_all([own, groups]), *_CODED)
        links = _over(compile_binding(self._bindings[binding.lookup.ancestry], _LINK), *_LINK)
        for one in (one for one in self._plan.without if one.binding == name):
            links.where(exp.not_(one_of(column("ancestor"), one.selector.values.get("code", ()))), copy=False)
        # A group must have a name to be judged by. A drug's forms and strengths are no groups.
        entries = compile_binding(self._bindings[binding.lookup.vocabulary], ["concept", "system", "class"])
        known = _over(entries, "concept").where(sql(_DRUG_GROUP) if binding.kind == "drug" else None)
        links.where(column("ancestor").isin(query=known), copy=False)
        groups = select("patient", *_cells(code="COALESCE(a.ancestor, e.code)"), "name", "unit")
        groups.from_(table(step, "e"), copy=False)
        groups.join(links.subquery("a", copy=False), on=sql("a.descendant = e.code"), join_type="left", copy=False)
        return groups if binding.kind == "drug" else _over(union_all([own, groups]), *_CODED)
