"""Whatever proposes a decision from a brief."""

from vtharness.contracts.errors import InputError
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Reasoner
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner


def reasoner_named(name: str, terminology: Terminology) -> Reasoner:
    if name != BuiltinReasoner.name:
        raise InputError(f'There is no reasoner "{name}". Use {BuiltinReasoner.name}.')
    return BuiltinReasoner(terminology)
