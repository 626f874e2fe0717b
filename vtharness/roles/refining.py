"""What a drug binding reads only for a study that needs it: the site's item codes, and which fluids are carriers."""

from collections.abc import Mapping, Sequence

from vtharness.compiler.bindings import Columns, compile_binding, missing_from
from vtharness.contracts.bindings import Binding
from vtharness.contracts.grounding import CARRIER, Search
from vtharness.knowledge.facts import GroundingFacts


def refined(
    bindings: Mapping[str, Binding], searches: Sequence[Search], facts: GroundingFacts, columns: Columns
) -> dict[str, Binding]:
    found = {}
    for name, binding in bindings.items():
        own = [one for one in searches if one.binding == name]
        if name in facts.item_codes and any(code.system == "local" for one in own for code in one.codes):
            fields = binding.fields | {"code": facts.item_codes[name]}
            binding = binding.model_copy(update={"fields": fields, "systems": ("local",)})
        if (carriers := facts.carriers.get(name)) and any(one.carriers for one in own):
            label = f"CAST({binding.fields['name']} AS TEXT)"
            fields = binding.fields | {
                "name": f"CASE WHEN {carriers.when} THEN {label} || '{CARRIER}' ELSE {label} END"
            }
            marked = binding.model_copy(update={"fields": fields, "steps": (*binding.steps, *carriers.steps)})
            binding = binding if missing_from(compile_binding(marked, ["name"]), columns) else marked
        found[name] = binding
    return found
