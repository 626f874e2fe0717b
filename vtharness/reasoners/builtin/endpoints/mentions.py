"""What a passage's words say about other passages, whichever reasoner read it."""

import re

from vtharness.contracts.endpoints import OutcomeRole
from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import has_words
from vtharness.reasoners.builtin.endpoints.events import plainer
from vtharness.reasoners.builtin.endpoints.follow_up import role_of
from vtharness.reasoners.builtin.endpoints.pieces import bracketed
from vtharness.reasoners.builtin.lexer import normalised

_SWITCHING = Regex(
    r"(?i)switch|cross\w*[ -]?over|deviat|\b(?:start|initiat|dose|receipt|addition)\w* (?:date )?(?:of )?(?:the |an? )?"
    r"(?:other|another|comparator|alternative|opposite|second)\b"
)
_CENSORS_AT_STOPPING = Regex(
    r"(?i)censor.*(?:discontinu|stop|cessation|end of)|(?:discontinu|stop).*censor|last dose"
    r"|(?:until|ends?|to) .*(?:end of (?:\w+ ){0,2}(?:exposure|treatment|era)|(?:treatment|exposure) ends)"
)
_FOLLOW_UP = Regex(r"(?i)\b(?:until|censor|followed|follow-up)")
_ROLE = Regex(r"(?i)(?:the |all )*(?:primary|secondary|safety|negative[- ]control) (?:outcome|end[- ]?point)s?")


def censors_at_stopping(text: str) -> bool:
    """And does not just say what stopping is."""
    return bool(_CENSORS_AT_STOPPING.search(text))


def names_switching(text: str) -> bool:
    return bool(_SWITCHING.search(text))


def is_named_in(text: str, name: str) -> bool:
    """Of an outcome's words. What they say of follow-up does not name it."""
    own = _FOLLOW_UP.split(normalised(text))[0]
    label, short = bracketed(re.sub(r"(?i)^the ", "", name))
    names = [label, *[short] * short.isupper()]
    return any(one and (has_words(own, one) or has_words(plainer(own), plainer(one))) for one in names)


def is_death(name: str) -> bool:
    return plainer(name).lower() == "death"


def role_called(name: str) -> OutcomeRole | None:
    """Of "the secondary outcomes"."""
    return role_of(name) if _ROLE.fullmatch(name) else None
