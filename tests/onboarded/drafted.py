"""A draft of a few rows, and what its bindings read."""

import csv
from contextlib import closing

from vtharness.compiler.bindings import compile_binding
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.packs import load_library, merged
from vtharness.onboarding.draft.pack import DraftedPack
from vtharness.sources import connect

PEOPLE = range(10, 40)
DRUGS = ("pantoprazole", "famotidine", "warfarin")


class Drafted:
    def __init__(self, folder, tables, dictionary=None):
        self.source = folder / "source"
        self.source.mkdir()
        for name, (header, rows) in tables.items():
            with (self.source / f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([header.split(), *rows])
        if dictionary:
            (folder / "dictionary.md").write_text(dictionary)
        self.pack = DraftedPack.draft(self.source, folder / "pack", dictionary=dictionary and folder / "dictionary.md")
        self.library = load_library([str(self.pack.path)])
        self.facts = merged(self.library.sections("Grounding"), GroundingFacts)
        self.without_default = {one.about: one.options for one in self.pack.questions() if not one.default}

    def bindings(self, kind):
        return [one for one in self.facts.bindings.values() if one.kind == kind]

    def rows(self, kind, *fields, records=None):
        read = [one for one in self.bindings(kind) if records in (None, one.records)]
        with closing(connect(self.source)) as engine:
            found = [engine.query(compile_binding(one, list(fields))).to_pylist() for one in read]
        return {tuple(row[field] for field in fields) for rows in found for row in rows}
