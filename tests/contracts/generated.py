"""The files in contracts/: each role's JSON Schema, and the demo's contract as an example. As a script, writes them."""

import tempfile
from pathlib import Path

from vtharness.contracts.schemas import schemas
from vtharness.synth.demo import run_demo

FOLDER = Path(__file__).parents[2] / "contracts"


def generated():
    with tempfile.TemporaryDirectory() as scratch:
        written = run_demo(Path(scratch) / "demo", lambda _stage: None).path / "contracts"
        examples = {f"{path.stem}.example.yaml": path.read_text(encoding="utf-8") for path in written.iterdir()}
    return schemas() | examples


if __name__ == "__main__":
    for name, text in generated().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
