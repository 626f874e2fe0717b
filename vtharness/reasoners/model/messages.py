"""The text of a request, and of a reply. An outside agent needs these and no more of the model reasoner."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from vtharness.contracts.exchanges import Reply, Request
from vtharness.knowledge.search import tokens

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _prompts() -> "Environment":
    # Imported late, since most runs need no model.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    prompts = Environment(
        loader=PackageLoader(__package__, "prompts"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # In quotes and on one line, so that no text can pass for a part of the brief.
    prompts.filters["data"] = lambda value: json.dumps(value, ensure_ascii=False)
    return prompts


def rendered(name: str, /, **context: Any) -> str:
    return _prompts().get_template(f"{name}.jinja").render(context).strip()


def unfenced(text: str) -> str:
    """Chat models put JSON in a Markdown fence."""
    return re.sub(r"\A```\w*|```\Z", "", text.strip())


def estimated(request: Request, reply: Reply) -> Reply:
    counts = {"input_tokens": tokens(request.text), "output_tokens": tokens(reply.text), "is_estimate": True}
    return reply.model_copy(update=counts)
