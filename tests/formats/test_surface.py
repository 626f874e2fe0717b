"""`surface.txt` lists the commands, options and calls that have been released. Lines are added, and never changed.

`python tests/formats/test_surface.py` prints today's.
"""

import argparse
import inspect
import re
from pathlib import Path

import vtharness
from vtharness.cli.main import _parser

HERE = Path(__file__).parent
REFERENCE = (HERE.parents[1] / "docs/reference.md").read_text(encoding="utf-8")


def of_command(parser, name):
    yield name
    places = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for verb, inner in action.choices.items():
                yield from of_command(inner, f"{name} {verb}")
        elif not isinstance(action, argparse._HelpAction):
            places += not action.option_strings
            for spelling in action.option_strings or [f"argument {places}"]:
                yield f"{name} {spelling}" + " (required)" * action.required
                yield from (f"{name} {spelling} {choice}" for choice in action.choices or ())


def of_call(call, name):
    yield name
    arguments = inspect.signature(call).parameters.values() if callable(call) else ()
    for place, one in enumerate((one for one in arguments if one.name != "self"), start=1):
        where = "" if one.kind is one.KEYWORD_ONLY else f" at {place}"
        yield f"{name}({one.name}{where})" + " (required)" * (one.default is one.empty)


def surface():
    yield from of_command(_parser(), "vtharness")
    yield from (f"import {name}" for name in vtharness.__all__)
    yield from of_call(vtharness.check, "check")
    yield from of_call(vtharness.Study, "Study")
    for name in vars(vtharness.Study):
        if re.search(rf"`(Study\.)?{name}[(`]", REFERENCE.partition("## Python")[2]):
            yield from of_call(getattr(vtharness.Study, name), f"Study.{name}")


def released():
    return set((HERE / "surface.txt").read_text(encoding="utf-8").splitlines())


def test_all_that_was_released_is_still_there():
    def as_offered(lines):
        return {line.removesuffix(" (required)") for line in lines}

    assert as_offered(released()) - as_offered(surface()) == set()


def test_nothing_that_was_released_requires_more():
    known = released()
    required = (line for line in surface() if line.endswith(" (required)") and line not in known)
    assert [line for line in required if re.split(r"\(| --| argument ", line)[0] in known] == []


if __name__ == "__main__":
    print(*dict.fromkeys(surface()), sep="\n")
