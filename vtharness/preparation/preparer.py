"""Proposes preparation steps for a source, and applies those that were confirmed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa
from filelock import FileLock

from vtharness.catalog.profiling import profile
from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.preparation import AnyStep
from vtharness.contracts.preparing import Action, Asked, Proposal, Proposed, Unclear, Unread, Wish
from vtharness.contracts.profile import Profile
from vtharness.contracts.resources import UNLIMITED, Resources
from vtharness.knowledge import packs
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.preparing import as_spelled, with_pointers
from vtharness.knowledge.terminology import Terminology
from vtharness.knowledge.writing import own_pack
from vtharness.preparation import exporting, saving, sentences, wording
from vtharness.preparation.layout import Layout
from vtharness.preparation.mapping import namer_of
from vtharness.preparation.planning import Planner
from vtharness.preparation.tables import Tables
from vtharness.reasoners.builtin.grounding import bindings
from vtharness.reasoners.names import EXTERNAL, check_name
from vtharness.sources import connect
from vtharness.sources.engine import Engine, changed_tables
from vtharness.study.site import shipped_for

_LONGEST_REQUEST = 2_000


class Preparer:
    """The last of `skills` is the site's own pack, to which steps are saved. It need not exist yet."""

    def __init__(
        self, engine: Engine, skills: Sequence[str | Path] = (), reasoner: str = "builtin", with_profile: bool = True
    ) -> None:
        check_name(reasoner)
        if reasoner == EXTERNAL:
            raise InputError("An outside agent hands in its steps with --step, and needs no --reasoner.")
        self._engine, self._reasoner, self._with_profile = engine, reasoner, with_profile
        self._named = [str(one) for one in skills]
        self.pack = (
            own_pack(last) if (last := "".join(self._named[-1:])) and last not in packs.shipped_packs() else None
        )
        if self.pack and self.pack.exists() and not self.pack.is_dir():
            raise InputError(f"{self.pack} is a file. Name a folder of skills.")
        self._faults: list[str] = []
        self._profiles: dict[str | None, Profile] = {}
        self._planned_on: dict[str | None, dict[str, str]] = {}
        self._load()

    @classmethod
    @contextmanager
    def open(
        cls, source: object, skills: Sequence[str | Path] = (), resources: Resources = UNLIMITED, **options: Any
    ) -> Iterator["Preparer"]:
        with closing(connect(source, resources)) as engine:
            yield cls(engine, skills, **options)

    def _load(self) -> None:
        is_new = self.pack and not any(self.pack.rglob("SKILL.md"))
        present = self._named[:-1] if is_new else self._named
        self._library = packs.load_library(present)
        self.skills = list(self._named)
        """What a study is to be run with."""
        if not packs.merged(self._library.sections("Grounding"), GroundingFacts).bindings:
            shipped = shipped_for(self._engine, needs_pack=False)
            self.skills[:0] = [shipped] * (shipped != packs.BASE_PACK)
            self._library = packs.load_library([shipped, *present])
        facts = packs.merged(self._library.sections("Grounding"), GroundingFacts)
        bound = {
            name: one
            for kind in {one.kind for one in facts.bindings.values()}
            for name, one in bindings(facts, kind).items()
        }
        bound = {name: bound[name] for name in facts.bindings}
        columns = {table.name: tuple(one.name for one in table.columns) for table in self._engine.catalog()}
        # A skill may call a table by a longer name than the catalog does.
        for name in {table.casefold() for one in bound.values() for table in one.tables} - columns.keys():
            if (short := name.rpartition(".")[2]) in columns and self._engine.columns(name):
                columns[name] = columns.pop(short)
        dates = dict.fromkeys(columns, facts.dates) if facts.dates else {}
        dates |= {one.table.casefold(): one.dates for one in bound.values()}
        self._layout = Layout(columns, bound, facts.holds, self._profile)
        self._tables = Tables(
            self._engine, columns, dates, tuple(with_pointers(as_spelled(self._library.steps, bound.values()), bound))
        )

    def _profile(self, table: str | None) -> Profile | None:
        """Each is measured when it is first needed."""
        if self._with_profile and table not in self._profiles:
            try:
                self._profiles[table] = profile(self._engine, self._library, [table] if table else None)
            except VtharnessError as error:
                self._with_profile = False
                self._faults.append(f"The source could not be profiled, so this goes by its names alone. {error}")
        return self._profiles.get(table)

    @cached_property
    def _terminology(self) -> Terminology:
        return Terminology(self._library.sections("Interpretation"))

    @property
    def steps(self) -> tuple[AnyStep, ...]:
        return self._library.steps

    def propose(self, request: str | Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Proposal:
        """From words, or from steps whose missing fields are to be filled in. It changes nothing."""
        is_advice, reasoner = isinstance(request, str) and sentences.is_advice(request), "builtin"
        try:
            if isinstance(request, str):
                try:
                    asked = self._read(request)
                except Unread:
                    if self._reasoner == reasoner:
                        raise
                    reasoner = self._reasoner
                    asked = self.consult(request, reasoner)
            else:
                asked = Asked(wishes=tuple(map(self._wish, [request] if isinstance(request, Mapping) else request)))
            is_advice = is_advice or asked.is_advice
            read = {one.table: self._engine.fingerprint(one.table) for one in asked.wishes if not is_advice}
            planner = Planner(self._tables, self._layout, self._terminology, is_advice)
            planner.plan(asked.wishes)
            self._with(planner.steps)
        except Unclear as unclear:
            return Proposal(status="question", question=str(unclear), notes=tuple(self._faults), reasoner=reasoner)
        status = "advice" if is_advice else "plan" if planner.steps else "no action"
        notes = (*self._faults, *asked.notes, *planner.notes)
        proposal = self._sealed(Proposal(status=status, steps=tuple(planner.steps), notes=notes, reasoner=reasoner))
        self._planned_on[proposal.id] = read
        return proposal

    def _read(self, request: str) -> Asked:
        if len(request) > _LONGEST_REQUEST:
            raise InputError(f"A request has at most {_LONGEST_REQUEST:,} characters. Give steps with --step.")
        return wording.read(request, self._layout, namer_of(self._terminology), self._reasoner == "builtin")

    def consult(self, request: str, reasoner: str) -> Asked:
        # Imported late, since most requests need no model.
        from vtharness.preparation.consulting import consult

        return consult(request, reasoner, self._engine, self._library, self._layout)

    def _wish(self, step: object) -> Wish:
        if not isinstance(step, Mapping) or step.get("step") not in get_args(Action) or not step.get("table"):
            raise InputError(f"A step needs a `table`, and as `step` one of: {', '.join(get_args(Action))}.")
        given = {str(key): value for key, value in step.items() if key not in ("step", "table")}
        return Wish(step=step["step"], table=self._layout.table(str(step["table"])), given=given)

    def propose_removal(self, names: Sequence[str]) -> Proposal:
        own = {one.name for one in saving.own_steps(self.pack)} if self.pack else set()
        for name in names:
            if all(one.name != name for one in self.steps):
                raise InputError(f'There is no step "{name}". --list shows them.')
            if name not in own:
                raise InputError(
                    f'The step "{name}" was not saved to the last of --skills. Edit the skill that has it.'
                )
        removed = tuple(one for one in self.steps if one.name in names)
        later = [one for one in self.steps[self.steps.index(removed[0]) :] if one not in removed]
        notes = [
            f'The step "{one.name}" was made for the rows as they are now. Check it.'
            for one in later
            if one.table in {gone.table for gone in removed}
        ]
        return self._sealed(Proposal(status="plan", removed=removed, notes=tuple(notes)))

    def _with(self, proposed: Sequence[Proposed]) -> list[AnyStep]:
        """The own pack's steps, with those in their places."""
        steps = list(saving.own_steps(self.pack) if self.pack else ())
        for one in proposed:
            names = [*(step.name for step in steps), None]
            if one.before not in names:
                raise Unclear(
                    f'The inference must go before the step "{one.before}". Save it in the pack that has that.'
                )
            steps.insert(names.index(one.before), one.step)
        return steps

    def _sealed(self, proposal: Proposal) -> Proposal:
        if proposal.status != "plan":
            return proposal
        effects = [(one.step, one.effect) for one in proposal.steps]
        return proposal.model_copy(update={"id": digest(self.steps, effects, proposal.removed)[:12]})

    def apply(self, proposal: Proposal) -> Path:
        """Saves all of a plan's steps, or none."""
        if proposal.status != "plan":
            raise InputError("Only a plan can be applied.")
        if not self.pack:
            raise InputError("Steps are saved in a pack of your own. Name a folder, new or not, last in --skills.")
        if changed := changed_tables(self._engine, self._planned_on.get(proposal.id, {})):
            raise InputError(f"The table {changed[0]} has changed since this plan was made. Ask again.")
        self.pack.mkdir(parents=True, exist_ok=True)
        with FileLock(self.pack / ".lock"):
            self._load()
            if self._sealed(proposal).id != proposal.id:
                raise InputError("The pack's steps have changed since this plan was made. Ask again.")
            steps = [one for one in self._with(proposal.steps) if one not in proposal.removed]
            path = saving.save(self.pack, steps, self._library)
        self._load()
        return path

    def table(self, name: str) -> pa.Table:
        """Its prepared rows, in no order, with their marks."""
        if name.casefold() not in self._tables.columns:
            raise InputError(f"The source has no table {name}.")
        return self._tables.whole(name.casefold())

    def export(self, folder: str | Path, kind: str = "csv", resources: Resources = UNLIMITED) -> list[Path]:
        return exporting.export(self._tables, Path(folder), kind, resources)
