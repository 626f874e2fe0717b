"""Words a benchmark protocol as people write one: conditions are only named, and drugs are not said to be given."""

import re

_LIST = re.compile(r"(?P<after>\w+)\s+\((?P<codes>ICD-[^()]*)\)")
# "Ordered" and "prescribed" depart from the site's convention and stay. So does a verb, as in "received an NSAID".
_GIVEN = re.compile(r",?\s+(?:is\s+)?(?:given|administered|received)\b(?!\s+an?\b)")


def plainly(protocol: str) -> str:
    return _GIVEN.sub("", _LIST.sub(r"\g<after>", protocol))


def lists_left_out(protocol: str) -> dict[str, str]:
    """By the word that each follows."""
    return {one["after"]: " ".join(one["codes"].split()) for one in _LIST.finditer(protocol)}
