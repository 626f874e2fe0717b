"""The JSON Schema of each role's contract."""

import json

from vtharness.contracts.study import Contracts


def schemas() -> dict[str, str]:
    """By file name."""
    return {
        f"{name}.schema.json": json.dumps(field.annotation.model_json_schema(), indent=1, sort_keys=True) + "\n"
        for name, field in Contracts.model_fields.items()
        if field.annotation and field.is_required()
    }
