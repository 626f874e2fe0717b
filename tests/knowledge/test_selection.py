import pytest

from vtharness import InputError
from vtharness.contracts import limits
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.search import tokens
from vtharness.knowledge.selection import Selector

SKILLS = {
    "doses": (
        "requires: clocks",
        "## Grounding\nA drug dose is in `mar`.\n\n## Cohort\nThe arms count each drug dose.",
    ),
    "clocks": ("requires: zones", "## Grounding\nTake the bedside clock."),
    "zones": ("requires: clocks", "## Grounding\nIt is set to Lisbon."),
    "voids": ("kind: procedure", "## Grounding\nIn `mar`, state 9 is void."),
    "parking": ("kind: procedure", "## Grounding\nBays are in `bays`."),
    "glossary": ("kind: reference", "## Endpoint\nA drug is a medicine."),
}


def pack(folder, skills):
    for name, (metadata, body) in skills.items():
        (folder / name).mkdir()
        (folder / name / "SKILL.md").write_text(
            f"---\nname: {name}\ndescription: Local.\nmetadata:\n  {metadata}\n---\n{body}\n"
        )
    return load_library([str(folder)])


def shown(library, policy):
    found = Selector(library, policy).shown("Grounding", "drug dose", {"mar", "bays"}.__contains__)
    return [one for one in found.sections if one.skill in SKILLS or one.skill.startswith("long")]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("staged", {"doses Grounding", "clocks Grounding", "zones Grounding", "voids Grounding"}),
        ("retrieval", {"doses Grounding", "doses Cohort", "glossary Endpoint"}),
        ("retrieval-no-procedures", {"glossary Endpoint"}),
        ("schema-only", set()),
    ],
)
def test_what_each_policy_shows(policy, expected, tmp_path):
    assert {f"{one.skill} {one.role}" for one in shown(pack(tmp_path, SKILLS), policy)} == expected


@pytest.mark.parametrize("policy", ["staged", "retrieval", "retrieval-no-procedures"])
def test_every_policy_has_the_same_budget(policy, tmp_path):
    body = "## Grounding\n" + "".join(f"Drug dose rule {place} holds on each ward.\n\n" for place in range(400))
    library = pack(tmp_path, {f"long-{place}": ("kind: reference", body) for place in range(4)})
    spent = sum(tokens(f"### Skill: {one.skill}\n\n{one.prose}\n") for one in shown(library, policy))
    assert 0.4 * limits.KNOWLEDGE_TOKENS < spent <= limits.KNOWLEDGE_TOKENS


@pytest.mark.parametrize(
    ("metadata", "said"), [("requires: nothing", 'requires "nothing"'), ("patient: id", "table.column")]
)
def test_wrong_metadata_is_named(metadata, said, tmp_path):
    with pytest.raises(InputError, match=said):
        pack(tmp_path, {"doses": (metadata, "## Grounding\nText.")})
