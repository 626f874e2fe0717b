"""Contracts as YAML text."""

from collections.abc import Hashable
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from vtharness.contracts import limits
from vtharness.contracts.base import first_problem
from vtharness.contracts.errors import InputError

M = TypeVar("M", bound=BaseModel)

# Each level of a rule is a mapping and a list, under a few levels of protocol and over a few of window.
_DEEPEST = 2 * limits.NESTING + 12


class _TextLoader(yaml.CSafeLoader):
    """Scalars stay text until the contract types them, so the code 0389 and the word `no` survive."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f'the key "{key.value}" stands twice', problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse(text: str, where: str) -> Any:
    try:
        depth = 0
        for event in yaml.parse(text, _TextLoader):
            if isinstance(event, yaml.AliasEvent):
                raise InputError(f"{where} uses a YAML alias. Write the repeated part out.")
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            limits.refuse_past(_DEEPEST, depth, f"Levels of YAML nesting in {where}", "Flatten the rule.")
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where} is not valid YAML{line}: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{where} is not valid YAML: {str(error).splitlines()[0]}.") from None


def load(text: str, model: type[M], where: str) -> M:
    try:
        return model.model_validate(parse(text, where) or {})
    except ValidationError as error:
        raise InputError(f"{where} is not valid: {first_problem(error)}.") from None


def dump(contract: BaseModel) -> str:
    content = contract.model_dump(mode="json", exclude_none=True)
    return yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=120)
