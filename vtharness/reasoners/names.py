"""The reasoners, by the names that `--reasoner` takes."""

from pathlib import Path

from vtharness.contracts.errors import InputError
from vtharness.reasoners.briefs import Reasoner
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner

EXTERNAL = "external"


def check_name(name: str) -> None:
    provider, _, model = name.partition(":")
    if name not in (BuiltinReasoner.name, EXTERNAL) and not (provider in ("anthropic", "openai") and model.strip()):
        raise InputError(f'There is no reasoner "{name}". Use builtin, anthropic:MODEL, openai:MODEL or external.')


def reasoner_named(name: str, builtin: BuiltinReasoner, study: Path) -> Reasoner:
    check_name(name)
    if name == builtin.name:
        return builtin
    # Imported late, since most runs need no model.
    from vtharness.reasoners.model.conversation import Line
    from vtharness.reasoners.model.reasoner import ModelReasoner
    from vtharness.reasoners.model.servers import SERVERS
    from vtharness.reasoners.model.transcript import Transcript

    provider, _, model = name.partition(":")
    return ModelReasoner(
        name, Line(name, SERVERS[provider](model) if model else None, Transcript(study, name)), builtin
    )
