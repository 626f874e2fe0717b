"""The node types and options that the contracts offer, and those that a plan uses."""

from typing import Literal, get_args, get_origin

from vtharness.contracts.base import Contract


def offered(annotation: object, place: str = "", found: set[str] | None = None) -> set[str]:
    """Every model that the annotation leads to, and each value of their Literal and boolean fields."""
    found = set() if found is None else found
    if annotation is bool or get_origin(annotation) is Literal:
        found |= {f"{place}={option}" for option in get_args(annotation) or (True, False)}
    elif isinstance(annotation, type) and issubclass(annotation, Contract):
        if annotation.__name__ not in found:
            found.add(annotation.__name__)
            annotation.model_rebuild()
            for name, field in annotation.model_fields.items():
                offered(field.annotation, f"{annotation.__name__}.{name}", found)
    else:
        for part in get_args(annotation):
            offered(part, place, found)
    return found


def used(node: object, place: str = "") -> set[str]:
    if isinstance(node, Contract):
        model = type(node).__name__
        return {model}.union(*(used(value, f"{model}.{name}") for name, value in vars(node).items()))
    if isinstance(node, dict):
        return used([*node, *node.values()], place)
    if isinstance(node, tuple | list):
        return set().union(*(used(part, place) for part in node))
    return {f"{place}={node}"}
