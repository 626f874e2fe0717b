"""The files of code lists that a study is run with."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from vtharness.contracts.lists import CodeFiles
from vtharness.contracts.progress import Notice
from vtharness.contracts.study import Inputs
from vtharness.documents.code_lists import read_code_lists
from vtharness.knowledge.lists import Names
from vtharness.knowledge.packs import Library

Locations = str | PathLike[str] | Sequence[str | PathLike[str]]


def read_files(locations: Locations, library: Library) -> CodeFiles:
    paths = [Path(one) for one in ([locations] if isinstance(locations, str | PathLike) else locations)]
    if not paths:
        return CodeFiles()
    return CodeFiles(paths=tuple(str(path.resolve()) for path in paths), lists=read_code_lists(paths, Names(library)))


def for_run(named: Locations | None, kept: Inputs | None, library: Library, say: Callable[[str], None]) -> CodeFiles:
    """With none named, a study reads its earlier files again, or goes on with its copy of them."""
    if named is not None or not kept:
        return read_files(named or (), library)
    if absent := [path for path in kept.codes.paths if not Path(path).exists()]:
        say(Notice(f"Using the study's copy of its code lists, since {absent[0]} is gone"))
        return kept.codes
    return read_files(kept.codes.paths, library)
