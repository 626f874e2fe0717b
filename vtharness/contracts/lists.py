"""Named lists of codes or ingredients, and where each came from."""

from pydantic import Field

from vtharness.contracts.base import Contract, is_unsaid
from vtharness.contracts.concepts import Code, Domain

MODEL_LABELLED = "vtharness's terminology, model-labelled"


def how_to_name(name: str, kind: str = "drugs") -> str:
    """For a question: the answer that says what a thing is called at the site."""
    return f'To say what it is called here, answer: definition: {name}: {kind} named "A" or "B"'


class CodeList(Contract):
    name: str = Field(min_length=1)
    codes: tuple[Code, ...] = ()
    drugs: tuple[str, ...] = Field(default=(), description="Ingredients, by name")
    domain: Domain | None = Field(default=None, exclude_if=is_unsaid, description="The one that the list states")
    unit: str | None = Field(default=None, exclude_if=is_unsaid, description="Of a test that the terminology lacks")
    tag: str = Field(default="", exclude_if=is_unsaid, description="What stood in brackets before a set's name")
    origin: str = Field(default="", description="A file and sheet, the protocol's definitions, or the terminology")


class CodeFiles(Contract):
    """The lists that a study brought, whole, so that it needs the files no more."""

    paths: tuple[str, ...] = ()
    lists: tuple[CodeList, ...] = ()
