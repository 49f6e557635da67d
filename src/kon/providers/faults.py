"""What can go wrong with a model's reply, each as a sentence that names the cause."""

import json
import re
from collections.abc import Mapping
from typing import Any

from kon.errors import ContextOverflow, ModelError
from kon.providers.base import Access, Backend
from kon.providers.credentials import api_key, key_name, scrub
from kon.providers.table import CLAUDE_WITHOUT_RETENTION, Provider

_OVERFLOW = re.compile(
    r"context[ _](size|length|window|limit)|prompt is too long|request_too_large", re.IGNORECASE
)
_LIMIT = re.compile(
    r"""(?: "n_ctx":\ | (?:tokens|\d)\ >\ | context\ (?:length|size)\ (?:is|of)\ (?:only\ )?
          | context\ size\ \( | limit\ of\ ) (\d{3,9})""",
    re.VERBOSE,
)
_RETENTION = re.compile(r"retention|data[ _-]sharing|\bZDR\b", re.IGNORECASE)
# The codes and words with which Anthropic, OpenAI and Google say that an account may spend no more.
_SPENT = re.compile(
    r"enforced_spend_limit|API usage limits|credit balance|billing_(error|hard_limit)"
    r"|insufficient_quota|PerDayPer"
)
_LONGEST_DETAIL = 300
_BUSY_RETRIES = 6  # their pauses add up to about a minute


class Transient(ModelError):
    """Another try may work. `wait` is the pause that the server asked for, in seconds."""

    def __init__(self, message: str, wait: float | None = None, retries: int = 2) -> None:
        super().__init__(message)
        self.wait = wait
        self.retries = retries


class Unavailable(Transient):
    """The server or the network is at fault, not the model, so a later `kon resume` may work."""


class Interrupted(Unavailable):
    """The server took the request and did not finish, so it may bill more than it has reported."""


class OutputLimit(ModelError):
    """The reply used all the tokens that its request allowed."""


class Rejected(ModelError):
    """The server found fault with the request, perhaps only with an optional part of it."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class ToolsRefused(ModelError):
    """The server takes no tools. The backend's traits now say so: build the prompt again."""


def timeout_fault(backend: Backend, seconds: float) -> ModelError:
    """The error for a backend that was given up on. An agent adds its name and its stderr."""
    what = f"gave no reply within {seconds:g} s (see --timeout)"
    failure = getattr(backend, "failure", None)
    return failure(what) if failure else ModelError(f"It {what}.")


def stop_fault(reason: str | None, model: str, detail: str = "") -> ModelError:
    """The error for a reply that stopped before it was complete, in any provider's words.

    `detail` is the server's account of a refusal, and is safe to show.
    """
    match reason:
        case None:
            return Interrupted(f"The reply from {model} was cut off before its end.")
        case "max_tokens" | "max_output_tokens" | "length":
            return OutputLimit(
                f"{model} reached its output limit (max_tokens) before it finished: lower its "
                "effort, or raise `max_output_tokens` in your config."
            )
        case "refusal" | "content_filter":
            return ModelError(f"{model} refused to answer ({reason}){_said(detail)}")
        case "model_context_window_exceeded":
            return ContextOverflow(f"{model} filled its context window before it finished.")
        case "schema_enforcement_failed":
            return Transient(f"{model} could not keep to the reply's schema ({reason}).")
    return ModelError(f"{model} stopped before it finished ({reason}).")


def _said(detail: str) -> str:
    """The end of a sentence: what the server said, if it said anything."""
    return f": {detail[:_LONGEST_DETAIL].rstrip('.')}." if detail else "."


def no_model_named(provider: str) -> str:
    """The message for a seat that names no model, where its provider needs one."""
    return f"The {provider} provider has no default model: name one, as --model {provider}:MODEL."


def empty_fault(model: str) -> ModelError:
    return Transient(f"{model} gave an empty reply.")


def overflow_fault(model: str, limit: int | None) -> ContextOverflow:
    """The error for a prompt that is too long. `limit` is in tokens, if it is known."""
    size = f" of {limit} tokens" if limit else ""
    return ContextOverflow(f"The prompt does not fit {model}'s context window{size}.", limit)


def error_message(body: Any) -> str:
    """The message in an error body, however the server nests it."""
    if isinstance(body, list) and body:  # as Google sends it
        body = body[0]
    while isinstance(body, Mapping):
        inner = body.get("error") or body.get("message") or body.get("detail")
        if not inner:
            return json.dumps(body)
        body = inner
    return str(body or "")


def status_fault(
    provider: Provider,
    access: Access,
    status: int,
    body: Any,
    model: str,
    wait: float | None = None,
) -> ModelError:
    """The error for an HTTP status and its body; 200 is an error inside a stream."""
    whole, detail = json.dumps(body, default=str), scrub(error_message(body), access)
    said = _said(detail)
    other = re.sub(r"claude-.*", CLAUDE_WITHOUT_RETENTION, model)
    if status in (400, 403) and other != model and _RETENTION.search(detail):
        return ModelError(
            f"Your account's data retention setting rules out {model} (HTTP {status}). Change the "
            f"setting, or use --model {provider.name}:{other}. The server said{said}"
        )
    if status == 402 or _SPENT.search(whole):
        return Unavailable(
            f"The account's spend limit, quota or credit for {model} is used up, and no retry "
            f"cures that. Raise it with the provider. The server said{said}",
            retries=0,
        )
    if status in (401, 403):
        key = key_name(provider, access) or f"providers.{provider.name}.api_key_env in your config"
        if provider.own_login and not api_key(provider, access):
            key = provider.own_login
        return ModelError(f"The server refused the credentials (HTTP {status}; check {key}){said}")
    if status == 404:
        return ModelError(
            f"The server does not know the model {model} (HTTP 404); choose another with --model"
            + (f". It said{said}" if detail else ".")
        )
    if status == 429:
        pause = f", and asks for a wait of {wait:.0f} s" if wait else ""
        message = f"The server's rate limit for {model} is reached (HTTP 429){pause}{said}"
        return Unavailable(message, wait, _BUSY_RETRIES)
    if status == 413 or _OVERFLOW.search(whole):
        limit = _LIMIT.search(whole)
        # Some servers count the room asked for the reply, and that we can do without.
        if not re.search(r"'max_tokens'|in the completion", whole):
            return overflow_fault(model, int(limit[1]) if limit else None)
        detail = "max_tokens"
    if status == 200:
        message = f"The server reported an error in the middle of {model}'s reply{said}"
        return Interrupted(message, wait, _BUSY_RETRIES)
    if status in (408, 409) or status >= 500:
        state = "is overloaded" if status in (503, 529) else "failed"
        message = f"The server for {model} {state} (HTTP {status}){said}"
        return Unavailable(message, wait, _BUSY_RETRIES)
    return Rejected(f"The server rejected the request for {model} (HTTP {status}){said}", detail)
