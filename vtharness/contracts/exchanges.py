"""What is sent to a model, and what comes back."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract

Stop = Literal["done", "cut off", "refused", "failed"]


class Request(Contract):
    """One brief, whole: a model needs no memory of earlier ones."""

    key: str = Field(description="The hash of its content, by which its reply is kept")
    role: str
    about: str
    form: str = Field(description="The name of the reply's schema")
    instructions: str
    material: str
    history: str = Field(default="", description="What was looked up so far, and the last reply with its fault")
    fault: str | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.instructions, self.material, self.history)))


class Reply(Contract):
    text: str = ""
    stop: Stop = "done"
    input_tokens: int = Field(default=0, description="With those read from the prompt cache")
    cached_tokens: int = 0
    output_tokens: int = 0
    is_estimate: bool = Field(default=False, description="The tokens were counted here, not by the server")
    seconds: float = 0


class Exchange(Contract):
    """A line of the study's log is a request, or the reply to the last request with that key."""

    at: datetime
    reasoner: str
    key: str
    request: Request | None = None
    reply: Reply | None = None
