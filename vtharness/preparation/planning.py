"""Takes wishes in turn, each on the tables as the earlier ones leave them, and measures what every step does."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vtharness.compiler.sql import column, named, over, sql
from vtharness.contracts.preparation import AnyStep, Infer, MapUnits, MergeSameDay, RemoveImpossible
from vtharness.contracts.preparation_words import RULES
from vtharness.contracts.preparing import GOAL, Action, Effect, Proposed, Unclear, Wish
from vtharness.knowledge.clashes import clash, fitted
from vtharness.knowledge.terminology import Terminology
from vtharness.preparation.layout import Layout
from vtharness.preparation.proposing import Draft, Proposer
from vtharness.preparation.tables import Tables
from vtharness.report.text import counted

# Sentinels go before units, which would turn them into other numbers, and duplicates show only once both are alike.
_GOALS: dict[str | None, tuple[Action, ...]] = {
    "measurement": ("map names", "blank impossible", "map units", "drop duplicates"),
    "encounter": ("drop duplicates", "blank impossible", "merge same day"),
    "drug": ("map names", "drop duplicates"),
}
_MOST_LEFT = 5


class Planner:
    def __init__(self, tables: Tables, layout: Layout, terminology: Terminology, is_advice: bool) -> None:
        self._tables, self._layout, self._terminology, self._is_advice = tables, layout, terminology, is_advice
        self.steps: list[Proposed] = []
        self.notes: list[str] = []

    def plan(self, wishes: Sequence[Wish]) -> None:
        told = {(wish.table, part): name for wish in wishes for part, name in wish.parts.items()}
        self._layout = replace(self._layout, told=told)
        for wish in wishes:
            if wish.step != GOAL:
                self._take(wish, is_chosen=self._is_advice)
                continue
            for action in _GOALS.get(self._layout.kind(wish.table), ("drop duplicates",)):
                if action == "merge same day" and any((one.step, one.table) == (action, wish.table) for one in wishes):
                    # The request has its own rule, which would find nothing left to merge.
                    continue
                given = wish.given if action == "merge same day" else {}
                try:
                    self._take(Wish(step=action, table=wish.table, given=given), is_chosen=True)
                except Unclear as unclear:
                    self.notes.append(f'"{action}" is left out. {unclear}')

    def _take(self, wish: Wish, is_chosen: bool) -> None:
        """`is_chosen`: the request leaves it to us to choose a rule."""
        later, taken = self._to_follow(wish), len(self.steps)
        tables = replace(self._tables, steps=self._tables.steps[: len(self._tables.steps) - len(later)])
        drafts = Proposer(wish, tables, self._layout, self._terminology).drafts()
        for draft in drafts:
            self._fit(draft)
            if isinstance(draft.step, MergeSameDay) and not wish.given.get("rule"):
                self._choose_rule(draft, draft.step, is_chosen)
            step = draft.step and self._named(draft.step)
            effect = step and self._effect(step, draft, tables)
            if step and effect and (effect.changed or effect.rows_after != effect.rows_before):
                self._check(step)
                before = later[0].name if later else None
                draft.notes += [f"It goes before {before}, so that the rows it labels are treated alike."] * bool(later)
                if self._is_unread(step):
                    draft.notes.append(f"No binding in the skills reads {step.table}, so no study would change.")
                notes, meanings = tuple(draft.notes), draft.meanings
                self.steps.append(Proposed(step=step, effect=effect, notes=notes, before=before, meanings=meanings))
                tables = tables.after(step)
                self._tables = tables.after(*later)
                continue
            self.notes += [] if step else draft.notes
            if draft.left:
                listed = "; ".join(f'"{name}": {why}' for name, why in list(draft.left.items())[:_MOST_LEFT])
                more = f" And {len(draft.left) - _MOST_LEFT:,} more." * (len(draft.left) > _MOST_LEFT)
                self.notes.append(f"Left for a person in {wish.table}: {listed}{more}")
        if len(self.steps) == taken:
            self.notes.append(f'"{wish.step}" would change no row of {wish.table}.')

    def _to_follow(self, wish: Wish) -> tuple[AnyStep, ...]:
        """After a step that goes by the label, an inference would learn from converted rows and meet the others."""
        if wish.step != "infer" or wish.only == "class" or wish.given.get("rules"):
            return ()
        label = str(wish.given.get("column") or self._layout.part(wish.table, "label")).casefold()
        for place, step in enumerate(self._tables.steps):
            if isinstance(step, MapUnits | RemoveImpossible) and (step.table, step.label) == (wish.table, label):
                return self._tables.steps[place:]
        return ()

    def _is_unread(self, step: AnyStep) -> bool:
        read = {table.casefold().rpartition(".")[2] for one in self._layout.bindings.values() for table in one.tables}
        changed = (
            {step.table, *(one.table for one in step.pointers)} if isinstance(step, MergeSameDay) else {step.table}
        )
        return bool(read) and read.isdisjoint(table.rpartition(".")[2] for table in changed)

    def _fit(self, draft: Draft) -> None:
        if draft.step:
            draft.step, notes = fitted(draft.step, self._layout.bindings)
            draft.notes += notes

    def _check(self, step: AnyStep) -> None:
        if fault := clash(step, self._layout.bindings, self._layout.holds, self._tables.engine.columns):
            raise Unclear(f"Studies could not read through the step: {fault}.")

    def _choose_rule(self, draft: Draft, step: MergeSameDay, is_chosen: bool) -> None:
        effect = self._effect(step, draft, self._tables)
        if not (merged := effect.rows_before - effect.rows_after):
            return
        if not is_chosen:
            raise Unclear(
                f"{counted(merged, 'row')} of {step.table} would be merged into another of the same day. By which "
                'rule? Add "keeping the first", "keeping the last", "keeping the longest", "keeping the highest class" '
                'or "into one span".'
            )
        draft.step = step = step.model_copy(update={"rule": "span" if step.end else "first"})
        draft.notes.append(f"No rule was named, so it is: {RULES[step.rule]}. `sensitivity` compares the others.")

    def _named(self, step: AnyStep) -> AnyStep:
        taken = {one.name for one in self._tables.steps}
        if step.name in taken:
            raise Unclear(f'There is a step "{step.name}" already. Choose another name, or remove it first.')
        stem = re.sub(r"[^a-z0-9_]+", "-", f"{step.step} {step.table}").strip("-")
        names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
        return step.model_copy(update={"name": step.name or next(name for name in names if name not in taken)})

    def _effect(self, step: AnyStep, draft: Draft, tables: Tables) -> Effect:
        table, after = step.table, tables.after(step)
        tests = {"changed": after.changed(table, step)}
        if isinstance(step, Infer):
            tests["abstained"] = sql("$cell IS NULL", cell=after.rows(table).text(step.column))
        counts = after.count(table, **tests)
        following = {one.table for one in step.pointers} - {table} if isinstance(step, MergeSameDay) else ()
        return Effect(
            rows_before=tables.count(table)["rows"] if step.step.startswith(("drop", "merge")) else counts["rows"],
            rows_after=counts.pop("rows"),
            followed={one: after.count(one, moved=after.changed(one, step))["moved"] for one in sorted(following)},
            outranked=_outranked(step, tables) if isinstance(step, MergeSameDay) else {},
            left=draft.left,
            left_rows=draft.left_rows,
            **counts,
        )


def _outranked(step: MergeSameDay, tables: Tables) -> dict[str, int]:
    if not step.label:
        return {}

    def days(of: Tables) -> dict[str, int]:
        rows = of.rows(step.table)
        cells = {"class": rows.text(str(step.label)), "patient": rows.cell(step.patient, "TEXT", True)}
        cells["day"] = sql("CAST($start AS DATE)", start=rows.cell(step.start, "TIMESTAMP"))
        query = over(of.select(step.table, **cells).distinct(), "t", column("class"), named(sql("COUNT(*)"), "n"))
        return {row["class"]: int(row["n"]) for row in of.run(query.group_by(column("class"))).to_pylist()}

    before, after = days(tables), days(tables.after(step))
    return {name: lost for name in sorted(filter(None, before)) if (lost := before[name] - after.get(name, 0))}
