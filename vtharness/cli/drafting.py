"""`skills draft`, and `questions` and `answer` on a drafted pack. Its imports are late, as in `skills`."""

import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from vtharness.cli.meter import meter
from vtharness.contracts.errors import InputError, WaitingForAnswers
from vtharness.contracts.resources import Resources
from vtharness.report.text import printable

if TYPE_CHECKING:
    from vtharness.contracts.questions import Question
    from vtharness.onboarding.draft.pack import DraftedPack


def add_verbs(verb: Callable[..., ArgumentParser], add_resources: Callable[[ArgumentParser], None]) -> None:
    draft = verb("draft", "draft a site's pack from its data, and ask what the data cannot settle", _draft)
    draft.add_argument("source", metavar="SOURCE", help="a folder of CSV or Parquet, a DuckDB or SQLite file, or a URL")
    draft.add_argument("--out", required=True, metavar="PACK", help="a new folder, or a pack to draft again")
    draft.add_argument("--dictionary", metavar="FILE", help="the site's data dictionary: CSV, xlsx or Markdown")
    draft.add_argument("--reasoner", default="builtin", help="builtin (default), anthropic:MODEL or openai:MODEL")
    draft.add_argument("--accept-defaults", action="store_true", help="answer the questions that have a default")
    add_resources(draft)


def _limits(arguments: Namespace) -> Resources:
    return Resources(threads=arguments.threads, memory_limit=arguments.memory_limit, timeout=arguments.timeout)


def is_drafted(folder: str) -> bool:
    return (Path(folder) / "draft.yaml").is_file()


def _draft(arguments: Namespace) -> int:
    from vtharness.onboarding.draft.pack import DraftedPack

    options = {name: getattr(arguments, name) for name in ("dictionary", "reasoner", "accept_defaults")}
    pack = DraftedPack.draft(arguments.source, arguments.out, progress=meter, resources=_limits(arguments), **options)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        _ask_in_place(pack)
    return _standing(pack, arguments.out)


def questions(arguments: Namespace) -> int:
    from vtharness.onboarding.draft.pack import DraftedPack

    if arguments.save:
        raise InputError("A pack keeps its answers in its draft.yaml, so --save is only for a study.")
    pack = DraftedPack(Path(arguments.study))
    answered, asked = list(pack.record.answers.values()), pack.questions()
    if arguments.json:
        records = [one.question.model_dump() | {"answer": one.text} for one in answered]
        print(json.dumps(records if arguments.answered else [one.model_dump() for one in asked], indent=2))
    elif arguments.answered:
        _show(
            *[f"{_in_words(one.question)}\n  Answer: {one.text}" for one in answered] or ["Nothing has been answered."]
        )
    else:
        _show(*[_in_words(one) for one in asked] or ["No question is open."])
    return 0


def answer(arguments: Namespace) -> int:
    from vtharness.onboarding.draft.pack import DraftedPack
    from vtharness.sources import Access

    if arguments.preview:
        raise InputError("--preview is only for a study. An answer to a pack can be changed by answering again.")
    pack = DraftedPack(Path(arguments.study), meter, Access(_limits(arguments)))
    pack.answer({arguments.question: arguments.text})
    return _standing(pack, arguments.study)


def _ask_in_place(pack: "DraftedPack") -> None:
    """One round at a time, until nothing is open or a question is left for later."""
    while asked := pack.questions():
        given: dict[str, str] = {}
        try:
            for place, question in enumerate(asked, start=1):
                _show(f"\nQuestion {place} of {len(asked)}: {_in_words(question)}")
                given |= {question.id: text} if (text := _typed(pack, question)) else {}
        except EOFError:
            print()
        if given:
            pack.answer(given)
        if len(given) < len(asked):
            return


def _typed(pack: "DraftedPack", question: "Question") -> str | None:
    prompt = f"Type an option's number. Enter {'takes the default' if question.default else 'leaves it for later'}: "
    while text := input(prompt).strip():
        try:
            return pack.option(question, text)
        except InputError as error:
            _show(str(error))
    return question.default


def _in_words(question: "Question") -> str:
    from textwrap import indent

    from vtharness.onboarding.draft.decisions import FOLDED_TEXT
    from vtharness.report import readback

    if not question.covers:
        return readback.question(question)
    head = readback.question(question.model_copy(update={"text": FOLDED_TEXT}))
    parts = (indent(readback.question(one), "    ") for one in question.covers)
    return "\n".join(
        [head, "  It takes the default of each of these, which can also be answered by their own ids:", *parts]
    )


def _standing(pack: "DraftedPack", name: str) -> int:
    from vtharness.report.text import counted

    asked, name = pack.questions(), shlex.quote(name)
    _show(f"The pack is in {name}. It reads:\n" + "\n".join(f"  {line}" for line in pack.summary()))
    if not asked:
        _show(f"\nNo question is open. Read its skills, and give a study --skills {name}.")
        return 0
    _show(
        f"\n{counted(len(asked), 'question')} to answer. Until then, a study that rests on one stops to ask.",
        *map(_in_words, asked),
        f"Answer with an option or its number: vtharness answer {name} QUESTION_ID TEXT"
        + "\n`skills draft --accept-defaults` takes every default." * any(one.default for one in asked),
    )
    return WaitingForAnswers.exit_code


def _show(*blocks: str) -> None:
    meter.stop()
    print(printable("\n\n".join(blocks)))
