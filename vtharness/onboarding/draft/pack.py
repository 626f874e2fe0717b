"""Drafts a pack, and drafts it again with each answer."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from vtharness import sources
from vtharness.contracts.errors import InputError
from vtharness.contracts.questions import Answer, Question
from vtharness.contracts.resources import Resources
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.naming import Namer
from vtharness.knowledge.packs import load_library, merged
from vtharness.knowledge.terminology import Terminology
from vtharness.knowledge.writing import own_pack, write_skill
from vtharness.onboarding.checking import write_baseline
from vtharness.onboarding.draft import outline
from vtharness.onboarding.draft.consulting import consult, of_proposals
from vtharness.onboarding.draft.decisions import AS_LISTED, Decisions, folded, listed
from vtharness.onboarding.draft.dictionary import Dictionary, read_dictionary
from vtharness.onboarding.draft.drafter import draft_chapters
from vtharness.onboarding.draft.folder import (
    QUESTIONS,
    Record,
    check_folder,
    of_questions,
    read_record,
    write_record,
    write_skills,
)
from vtharness.onboarding.draft.ingredients import Ingredients
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Source
from vtharness.reasoners.names import EXTERNAL, check_name
from vtharness.study.answers import option_of

Progress = Callable[[str], None]


@dataclass
class DraftedPack:
    path: Path
    progress: Progress = lambda _: None
    access: sources.Access = field(default_factory=sources.Access)

    @classmethod
    def draft(
        cls,
        source: object,
        out: str | Path,
        *,
        dictionary: str | Path | None = None,
        reasoner: str = "builtin",
        accept_defaults: bool = False,
        resources: Resources | None = None,
        progress: Progress = lambda _: None,
    ) -> "DraftedPack":
        """Into a pack that was drafted before, it keeps the answers, the dictionary and a person's edits."""
        check_name(reasoner)
        if reasoner == EXTERNAL:
            raise InputError("An outside agent cannot draft a pack. Use builtin, anthropic:MODEL or openai:MODEL.")
        access = sources.Access(resources or Resources(), given=source)
        located, pack = sources.locate(source), cls(own_pack(str(out)), progress, access)
        check_folder(pack.path, located)
        changes = {"source": located} | ({"dictionary": str(Path(dictionary).resolve())} if dictionary else {})
        # A server's fingerprints do not show that its rows have changed.
        (pack.path / outline.NAME).unlink(missing_ok=True)
        pack._redraft(
            (read_record(pack.path) or Record(source=located)).model_copy(update=changes), accept_defaults, reasoner
        )
        return pack

    @property
    def record(self) -> Record:
        if record := read_record(self.path):
            return record
        raise InputError(f"{self.path} is no drafted pack. Make one with `vtharness skills draft`.")

    def questions(self) -> tuple[Question, ...]:
        return tuple(one.question for one in self.record.open)

    def summary(self) -> list[str]:
        """A line for each kind of record, with the tables that it is read from."""
        bindings = merged(load_library([str(self.path)]).sections("Grounding"), GroundingFacts).bindings.values()
        lines = []
        for kind in ("person", "encounter", "death", "drug", "diagnosis", "procedure", "measurement"):
            tables = (
                one.table + f" ({', '.join(one.records)})" * bool(one.records) for one in bindings if one.kind == kind
            )
            lines.append(f"{kind + ':':<13}{', '.join(dict.fromkeys(tables)) or 'none found'}")
        return lines

    def answer(self, given: Mapping[str, str]) -> None:
        """Each is an option, its number, "default", or where the question says so a list of values."""
        record = self.record
        fold = folded([one for one in record.decisions if not one.is_settled(record.answers)])
        known = {one.question.id: one.question for one in (*record.decisions, fold) if one}
        if unknown := given.keys() - known.keys():
            raise InputError(f"The pack has no question {min(unknown)}. `vtharness questions` lists them.")
        answers = dict(record.answers)
        for identity in sorted(given, key=lambda identity: not known[identity].covers):
            question, option = known[identity], self.option(known[identity], given[identity])
            if question.covers and option == AS_LISTED:
                answers |= {one.id: Answer(question=one, text=one.default or "") for one in question.covers}
            else:
                answers[identity] = Answer(question=question, text=option)
        record = record.model_copy(update={"answers": answers})
        # An answer that confirms what the skills already follow needs no new look at the source.
        answered = [one for one in record.decisions if one.question.id in answers and one.question.id in given]
        if all(one.is_settled(answers) and one.question.about not in record.written for one in answered):
            return write_record(self.path, record)
        self._redraft(record)

    def option(self, question: Question, text: str) -> str:
        values = next((one.values for one in self.record.decisions if one.question.id == question.id), ())
        is_a_value = len(named := listed(text, values)) == 1 and not text.strip().startswith("only ")
        if (option := option_of(question, text)) and is_a_value and option != f"only {named[0]}":
            raise InputError(f'"{text}" could be an option or a value. Write "{option}", or "only {named[0]}".')
        if option or named:
            return option or f"only {', '.join(named)}"
        options = "; ".join(f"{place}. {one}" for place, one in enumerate(question.options, start=1))
        more = f" Or list some of these values: {', '.join(values)}." * bool(values)
        raise InputError(f'"{text[:80]}" is no option of {question.id}. They are: {options}.{more}')

    def _redraft(self, record: Record, accept_defaults: bool = False, reasoner: str = "builtin") -> None:
        decisions, proposals = Decisions(dict(record.answers), accept_defaults), record.proposals
        with closing(self.access.connect(record.source)) as engine:
            stated = read_dictionary(Path(record.dictionary), engine.catalog()) if record.dictionary else Dictionary()
            if stated.unmatched:
                warnings.warn(f"The source lacks {stated.unmatched:,} of the dictionary's columns.", stacklevel=2)
            library = load_library([])
            namer = Namer(Terminology(library.sections("Interpretation")))
            drugs = Ingredients(namer, merged(library.sections("Grounding"), GroundingFacts))
            if not (profile := outline.recalled(self.path, engine)):
                self.progress("Profiling the source")
                profile = outline.outlined(engine, library, namer.terminology, drugs)
            self.progress("Drafting its skills")
            chapters = draft_chapters(Site(Source(engine, profile, stated), decisions, namer, drugs))
            self.path.mkdir(parents=True, exist_ok=True)
            outline.keep(self.path, engine, profile)
            if reasoner != "builtin":
                self.progress(f"Asking {reasoner} about the rest")
                proposals = consult(reasoner, engine, stated, chapters, self.path)
            chapters += [of_proposals(proposals, chapters, decisions)] if proposals else []

            def updated(**changes: object) -> Record:
                now = {
                    "answers": decisions.answers,
                    "decisions": tuple(decisions.made.values()),
                    "proposals": proposals,
                }
                return record.model_copy(update=now | changes)

            # The open questions come first, so that no crash leaves a guess in the pack without its question.
            write_skill(self.path, QUESTIONS, of_questions(updated()).text())
            written = write_skills(self.path, {one.name: one.text() for one in chapters}, record.written, decisions)
            write_record(self.path, updated(written=written))
            self.progress("Noting what `skills check` will compare with")
            write_baseline(self.path, engine, load_library([str(self.path)]))
