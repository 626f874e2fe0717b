"""The MCP tools. They are thin over `Study.brief` and `Study.submit`, so they add no way round a check."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.study.agent import Turn
from vtharness.study.study import Study

_INSTRUCTIONS = (
    "Emulates a clinical trial on health records, one decision at a time. Call `brief`, do what it says, and hand the "
    "reply to `submit`, which returns the next brief. Stop when the study waits for nothing, or only for a person."
)


def server_for(folder: Path) -> MCPServer:
    """`folder` is a study, or holds studies. An agent can name those and nothing else."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name a study, or a folder of studies.")
    server, root = MCPServer("vtharness", instructions=_INSTRUCTIONS), folder.resolve()

    def served() -> dict[str, Study]:
        files = [*root.glob("study.duckdb"), *sorted(root.glob("*/study.duckdb"))]
        return {file.parent.name: Study(file.parent) for file in files}

    @contextmanager
    def opened(name: str) -> Iterator[Study]:
        found = served()
        study = found.get(name) if name or len(found) != 1 else next(iter(found.values()))
        if not study:
            raise ToolError(f"Name one of the studies: {', '.join(found) or 'there is none yet'}.")
        try:
            yield study
        except VtharnessError as error:
            raise ToolError(str(error).replace(str(study.path), study.path.name)) from None

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def studies() -> list[str]:
        """The names of the studies. A person starts one, with `vtharness run --reasoner external`."""
        return list(served())

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def brief(study: str = "") -> Turn:
        """The study's next decision, with the form of the reply, or else its open questions."""
        with opened(study) as found:
            return found.brief()

    @server.tool()
    def submit(reply: dict[str, Any], study: str = "", brief_id: str = "") -> Turn:
        """Hands in the brief's whole JSON reply, such as {"reply": {...}}. Returns the next brief, with any fault."""
        with opened(study) as found:
            return found.submit(json.dumps(reply), brief=brief_id)

    @server.tool()
    def answer(question: str, option: str, study: str = "") -> Turn:
        """Answers an open question, by its id, with one of its options. It is recorded as a model's choice."""
        with opened(study) as found:
            if found.brief().waits_for != "answers":
                raise ToolError("No question is open. Call `brief`.")
            return found.submit(json.dumps({"answers": {question: option}}))

    return server
