"""The command `skills`. Its imports are late, so that `--help` need not load a database."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from vtharness.cli import learning
from vtharness.report.text import printable

_ROLES = ("Interpretation", "Grounding", "Cohort", "Eligibility", "Endpoint")


def add_commands(command: Callable[..., ArgumentParser]) -> None:
    parent = command("skills", "read, check, draft and extend a site's skills", of_study=False)
    verbs = parent.add_subparsers(dest="verb", required=True, metavar="VERB")

    def verb(name: str, does: str, act: Callable[[Namespace], int]) -> ArgumentParser:
        one = verbs.add_parser(name, help=does, description=does[0].upper() + does[1:] + ".", allow_abbrev=False)
        one.set_defaults(act=act)
        return one

    listing = verb("list", "list the skills of packs, or the shipped packs", _list)
    show = verb("show", "print the sections that a role may see", _show)
    show.add_argument("--role", type=str.capitalize, choices=_ROLES, help="default: all")
    show.add_argument("--skill", metavar="NAME", help="only this skill")
    for one in (listing, show):
        one.add_argument("packs", nargs="*", metavar="PACK", help="a folder of skills or a shipped pack")
        one.add_argument("--skills", action="extend", nargs="+", default=[], metavar="PACK", help="the same")
        one.add_argument("--json", action="store_true")
    learning.add_verbs(verb)


def _list(arguments: Namespace) -> int:
    from vtharness.knowledge.packs import shipped_packs, skills_by_pack

    named = [*arguments.packs, *arguments.skills]
    packs = skills_by_pack(named) if named else {pack: skills_by_pack([pack])[pack] for pack in shipped_packs()}
    found = [
        {
            "pack": pack,
            "name": skill.name,
            "roles": list(dict.fromkeys(section.role for section in skill.sections)),
            "description": skill.description,
        }
        for pack, skills in packs.items()
        for skill in skills
    ]
    if arguments.json:
        print(json.dumps(found, indent=2))
        return 0
    for pack in dict.fromkeys(one["pack"] for one in found):
        print(printable(str(pack)))
        for one in (one for one in found if one["pack"] == pack):
            print(printable(f"  {one['name']} ({', '.join(one['roles'])}): {one['description']}"))
    return 0


def _show(arguments: Namespace) -> int:
    from vtharness.contracts.errors import InputError
    from vtharness.knowledge.packs import skills_by_pack

    packs = skills_by_pack([*arguments.packs, *arguments.skills] or ["clinical"])
    skills = [skill for own in packs.values() for skill in own if arguments.skill in (None, skill.name)]
    if not skills:
        raise InputError(f'There is no skill "{arguments.skill}" in these packs. `vtharness skills list` names them.')
    sections = [one for skill in skills for one in skill.sections if arguments.role in (None, one.role)]
    if arguments.json:
        print(json.dumps([{"skill": one.skill, "role": one.role, "text": one.text} for one in sections], indent=2))
    else:
        shown = "\n\n".join(f"# {one.skill}: {one.role}\n\n{one.text}" for one in sections)
        print(printable(shown or f"No skill here has a section for {arguments.role}."))
    return 0
