"""Sends a request through an official SDK, which reads its own keys and addresses and does its own retries."""

import os
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import Any

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.exchanges import Reply, Request, Stop

Send = Callable[[Request, dict[str, Any]], Reply]

_PLATFORMS = {"anthropic": "Anthropic", "bedrock": "AnthropicBedrock", "vertex": "AnthropicVertex"}
_RESUME = "Replies so far are kept, and the same command carries on from them."


def _setting(name: str, default: int) -> float:
    try:
        if (value := float(os.environ.get(name) or default)) > 0:
            return value
    except ValueError:
        pass
    raise InputError(f"{name} must be a number above zero.")


def _options() -> dict[str, Any]:
    return {"timeout": _setting("VTHARNESS_MODEL_SECONDS", 300)}


def _reply_tokens() -> int:
    return int(_setting("VTHARNESS_MODEL_REPLY_TOKENS", 16_000))


def _failure(error: Exception, sdk: ModuleType, name: str, key: str) -> VtharnessError:
    """The SDKs' errors have the same names. A server's own text is passed on only where it cannot echo a key."""
    status = getattr(error, "status_code", 0)
    if isinstance(error, sdk.APITimeoutError):
        cause = "did not answer in time. Raise VTHARNESS_MODEL_SECONDS, or try again"
    elif isinstance(error, sdk.APIConnectionError):
        cause = f"could not be reached. Check the network and {key.replace('API_KEY', 'BASE_URL')}"
    elif status in (401, 403):
        cause = f"refused the credentials (HTTP {status}). Check {key}"
    elif status == 429:
        cause = "is limiting the rate of requests (HTTP 429). Wait, and try again"
    elif status >= 500:
        cause = f"is overloaded or failing (HTTP {status}). Wait, and try again"
    elif status:
        said = str(getattr(error, "message", "")).replace(os.environ.get(key) or key, key)[:300]
        cause = f"rejected the request (HTTP {status}): {said}. Check the model's name and context size"
    else:
        cause = "sent something that is not a reply of its API. Check its address"
    return VtharnessError(f"The server of {name} {cause}. {_RESUME}")


class AnthropicServer:
    def __init__(self, model: str) -> None:
        self._model = model

    @cached_property
    def _client(self) -> Any:
        import anthropic

        platform = os.environ.get("VTHARNESS_ANTHROPIC_PLATFORM", "").casefold() or "anthropic"
        if platform not in _PLATFORMS:
            raise InputError(f"VTHARNESS_ANTHROPIC_PLATFORM must be one of: {', '.join(_PLATFORMS)}.")
        try:
            return getattr(anthropic, _PLATFORMS[platform])(**_options())
        except (anthropic.AnthropicError, ValueError) as error:
            raise InputError(f"The {platform} client could not be set up: {error}") from None

    def __call__(self, request: Request, schema: dict[str, Any]) -> Reply:
        import anthropic

        def cached(text: str) -> dict[str, Any]:
            return {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}

        content = [cached(request.material), *[{"type": "text", "text": request.history}] * bool(request.history)]
        client, name = self._client, f"anthropic:{self._model}"
        try:
            message = client.messages.create(
                model=self._model,
                max_tokens=_reply_tokens(),
                system=[cached(request.instructions)],
                messages=[{"role": "user", "content": content}],
                output_config={"format": {"type": "json_schema", "schema": schema}},
            )
            usage = message.usage
            read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
            stops: dict[str, Stop] = {"end_turn": "done", "refusal": "refused", "schema_enforcement_failed": "done"}
            return Reply(
                text="".join(block.text for block in message.content if block.type == "text"),
                stop=stops.get(message.stop_reason, "cut off"),
                input_tokens=usage.input_tokens + read + written,
                cached_tokens=read,
                output_tokens=usage.output_tokens,
            )
        except ImportError:
            raise InputError("This platform needs an extra: install vtharness with [bedrock] or [vertex].") from None
        except VtharnessError:
            raise
        except Exception as error:
            # Each platform's credential library has errors of its own.
            if "credential" in f"{type(error).__name__} {error}".casefold() and not hasattr(error, "status_code"):
                raise InputError(
                    f"{name} has no credentials. Set ANTHROPIC_API_KEY, or those of Bedrock or Vertex."
                ) from None
            raise _failure(error, anthropic, name, "ANTHROPIC_API_KEY") from None


class OpenAIServer:
    def __init__(self, model: str) -> None:
        self._model = model

    @cached_property
    def _client(self) -> Any:
        import openai

        has_key = bool(os.environ.get("OPENAI_API_KEY"))
        if not has_key and not os.environ.get("OPENAI_BASE_URL"):
            raise InputError(f"openai:{self._model} needs OPENAI_BASE_URL, the server's address, or OPENAI_API_KEY.")
        # A server inside the hospital often has no key, and the SDK insists on one.
        return openai.OpenAI(api_key=None if has_key else "none", **_options())

    def __call__(self, request: Request, schema: dict[str, Any]) -> Reply:
        import openai

        user = "\n\n".join(filter(None, (request.material, request.history)))
        client, most = self._client, _reply_tokens()
        try:
            completion = client.chat.completions.create(
                model=self._model,
                max_completion_tokens=most,
                messages=[{"role": "system", "content": request.instructions}, {"role": "user", "content": user}],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": request.form, "schema": schema, "strict": True},
                },
            )
            choice, usage = completion.choices[0], completion.usage
            is_refused = choice.message.refusal or choice.finish_reason == "content_filter"
            details = usage and usage.prompt_tokens_details
            return Reply(
                text=choice.message.content or choice.message.refusal or "",
                stop="refused" if is_refused else "cut off" if choice.finish_reason == "length" else "done",
                input_tokens=usage.prompt_tokens if usage else 0,
                cached_tokens=(details.cached_tokens or 0) if details else 0,
                output_tokens=usage.completion_tokens if usage else 0,
            )
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise _failure(error, openai, f"openai:{self._model}", "OPENAI_API_KEY") from None


SERVERS: dict[str, Callable[[str], Send]] = {"anthropic": AnthropicServer, "openai": OpenAIServer}
