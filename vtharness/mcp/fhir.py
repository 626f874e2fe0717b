"""The MCP tools for one FHIR server. None takes an address or a token, and none approves a write."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from vtharness.contracts.errors import VtharnessError
from vtharness.fhir.tools import Call, Result
from vtharness.study.agent import Turn

_READS = ToolAnnotations(read_only_hint=True)
_PLAYING = (
    "A benchmark of tasks on a FHIR test server. Call `brief`, do its task with the fhir_ tools, and hand your answer "
    "to `submit`, which returns the next task. Stop when it says that the run is finished."
)


@contextmanager
def _errors_shown() -> Iterator[None]:
    try:
        yield
    except VtharnessError as error:
        raise ToolError(str(error)) from None


def add_tools(server: MCPServer, tools: Callable[[Call], Result]) -> None:
    def called(**arguments: Any) -> Result:
        with _errors_shown():
            return tools(Call(**arguments))

    @server.tool(annotations=_READS)
    def fhir_search(type: str, query: str = "", page: int = 1) -> Result:
        """One page of a FHIR search, with a query such as `patient=Patient/p1&status=booked`. No chains or _include."""
        return called(tool="search", type=type, query=query, page=page)

    @server.tool(annotations=_READS)
    def fhir_read(type: str, id: str) -> Result:
        """One resource."""
        return called(tool="read", type=type, id=id)

    @server.tool()
    def fhir_create(resource: dict[str, Any]) -> Result:
        """Stages a new resource for a person's approval. Other writes may refer to it by the returned reference."""
        return called(tool="create", resource=resource)

    @server.tool()
    def fhir_update(resource: dict[str, Any]) -> Result:
        """Stages a resource's replacement for a person's approval. Give all of it, with the meta that you read."""
        return called(tool="update", resource=resource)

    @server.tool()
    def fhir_delete(type: str, id: str) -> Result:
        """Stages a resource's deletion for a person's approval."""
        return called(tool="delete", type=type, id=id)

    @server.tool(annotations=_READS)
    def fhir_writes() -> Result:
        """Each write, and whether it is still staged, or was applied, rejected or reverted."""
        return called(tool="writes")


def server_for_suite(
    tools: Callable[[Call], Result], task: Callable[[], Turn], take: Callable[[str], Turn]
) -> MCPServer:
    server = MCPServer("vtharness", instructions=_PLAYING)
    add_tools(server, tools)

    @server.tool()
    def brief() -> Turn:
        """The site's handbook, the task at hand and the form of the answer."""
        with _errors_shown():
            return task()

    @server.tool()
    def submit(reply: dict[str, Any]) -> Turn:
        """Hands in the whole JSON reply, such as {"reply": {"action": "finish", ...}}, and returns what comes next."""
        with _errors_shown():
            return take(json.dumps(reply))

    return server
