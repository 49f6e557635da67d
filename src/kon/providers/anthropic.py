"""Claude, at Anthropic or on a cloud, and any other server that speaks the Messages API."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from typing import ClassVar

from kon.errors import ModelError
from kon.providers.base import Reply, Traits
from kon.providers.credentials import scrub
from kon.providers.endpoint import Json, Sdk
from kon.providers.faults import Rejected, no_model_named, stop_fault
from kon.providers.http import (
    ApiRequest,
    ApiResponse,
    HttpBackend,
    ToolCall,
    counting_loss,
    find_listed,
    listed_context,
    parse_arguments,
    without_reasoning,
)

_CLAUDE_CONTEXT = 200_000
_BREAKPOINTS = 4  # the API's limit for one request
_SHORTEST_CACHED = 2_000  # characters; no model caches fewer than 512 tokens
_OUTPUT_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)")  # an older model's complaint
# Claude sends pings while it thinks; another server may say nothing while it reads the prompt.
_CLAUDE_IDLE, _OTHER_IDLE = 120, 600


class AnthropicBackend(HttpBackend):
    """One seat on such a server."""

    sdk = Sdk("anthropic", "AsyncAnthropic")
    optional: ClassVar[Mapping[str, str]] = {
        "effort": "effort",
        "a reply schema": "output_config|schema|grammar|output format",
    }
    _most_output = 128_000  # tokens, until the server names a lower limit

    @property
    def _is_claude(self) -> bool:
        return "claude" in self.model.lower()

    async def discover(self) -> Traits:
        if self._is_claude:
            return Traits(_CLAUDE_CONTEXT, structured=False, tools=True)
        if not self.model:
            raise ModelError(no_model_named(self.provider.name))
        listing = await self.endpoint.get().probe("/v1/models")
        return Traits(listed_context(find_listed(listing, self.model)), structured=True)

    async def send(self, attempt: ApiRequest, traits: Traits) -> ApiResponse:
        try:
            return await self._stream(attempt, traits)
        except Rejected as fault:
            limit = _OUTPUT_LIMIT.search(fault.detail)
            if not limit:
                raise
            self._most_output = int(limit[1])
            return await self._stream(attempt, traits)

    async def _stream(self, attempt: ApiRequest, traits: Traits) -> ApiResponse:
        usual_idle = _CLAUDE_IDLE if self._is_claude else _OTHER_IDLE
        idle = self.access.idle_timeout or usual_idle
        body = self._body(attempt, traits)
        async with self._turn_at_cache(body) as on_start:
            stream = _MessageStream(on_start, attempt.on_output)
            with counting_loss(attempt, stream.counts):
                await self.endpoint.get().stream("/v1/messages", body, idle, stream.take)
                if stream.stop not in ("end_turn", "stop_sequence", "tool_use"):
                    raise stop_fault(stream.stop, self.model, scrub(stream.refusal, self.access))
        response = stream.response()
        if self._is_claude or stream.reasons_apart:
            return response
        text = without_reasoning(response.reply.text)
        return replace(response, reply=replace(response.reply, text=text))

    def _turn_at_cache(self, body: Json) -> AbstractAsyncContextManager[Callable[[], None]]:
        """Seats share what comes up to the first breakpoint, if all these fields are the same."""
        fields = [body.get(name) for name in ("model", "tools", "system", "output_config")]
        opening = json.dumps([*fields, body["messages"][0]["content"][0]])
        if not self._is_claude or len(opening) < _SHORTEST_CACHED:
            return nullcontext(lambda: None)
        return self.endpoint.get().cache.turn(opening)

    def _body(self, attempt: ApiRequest, traits: Traits) -> Json:
        request = attempt.request
        most = self._most_output if self._is_claude else traits.context // 2
        body: Json = {
            "model": self.model,
            "max_tokens": min(request.max_tokens, most),
            "messages": _messages(attempt),
            "stream": True,
        }
        if request.system:
            body["system"] = request.system
        output: Json = {}
        if request.schema and "a reply schema" not in attempt.without:
            from anthropic import transform_schema

            schema = transform_schema(dict(request.schema))
            output["format"] = {"type": "json_schema", "schema": schema}
        if request.effort and "effort" not in attempt.without:
            output["effort"] = request.effort
        if output:
            body["output_config"] = output
        if request.tools and traits.tools:
            body["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": {**tool.schema},
                }
                for tool in request.tools
            ]
            if attempt.must_answer:
                body["tool_choice"] = {"type": "none"}
        return body


def _messages(attempt: ApiRequest) -> list[Json]:
    """The conversation, with cache breakpoints on its first part and its last ones."""
    messages: list[Json] = []
    ends: list[Json] = []
    for message in attempt.request.messages:
        parts = [part for part in message.parts if part.strip()] or ["(nothing)"]
        # The gap opens a part, so that a part reads the same whether or not another follows it.
        texts = [parts[0], *(f"\n\n{part}" for part in parts[1:])]
        blocks = [{"type": "text", "text": text} for text in texts]
        messages.append({"role": message.role, "content": blocks})
        if message.role == "user":
            ends += blocks
    for response, results in attempt.earlier:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": result}
            for call, result in zip(response.calls, results, strict=True)
        ]
        messages += [response.message, {"role": "user", "content": blocks}]
        ends.append(blocks[-1])
    for block in ends[:1] + ends[1 - _BREAKPOINTS :]:
        block["cache_control"] = {"type": "ephemeral"}
    return messages


class _MessageStream:
    """A message, put together from its stream."""

    def __init__(self, on_start: Callable[[], None], on_output: Callable[[int], None]) -> None:
        self.stop: str | None = None
        self.refusal = ""  # its category and its explanation
        self._on_start = on_start
        self._on_output = on_output
        self._blocks: dict[int, Json] = {}
        self._usage: dict[str, int] = {}
        self._characters = 0

    def take(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self._on_start()
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                block = self._blocks[event["index"]]
                for field in ("text", "thinking", "signature", "partial_json"):
                    if piece := event["delta"].get(field):
                        block[field] = (block.get(field) or "") + piece
                        if field != "signature":
                            self._characters += len(piece)
                self._on_output(self._characters // 4)
            case "message_delta":
                self.stop = event["delta"].get("stop_reason")
                details = event["delta"].get("stop_details") or {}
                facts = (details.get("category"), details.get("explanation"))
                self.refusal = ": ".join(filter(None, facts))
                self._count(event.get("usage"))

    @property
    def reasons_apart(self) -> bool:
        return any(block.get("thinking") for block in self._blocks.values())

    def _count(self, usage: Json | None) -> None:
        self._usage |= {name: n for name, n in (usage or {}).items() if isinstance(n, int)}

    def response(self) -> ApiResponse:
        calls = []
        for block in self._blocks.values():
            if block["type"] == "tool_use":
                written = block.pop("partial_json", None)
                arguments = block.get("input", {})
                if written:
                    arguments = parse_arguments(written)
                block["input"] = arguments if isinstance(arguments, dict) else {}
                calls.append(ToolCall(block["id"], block["name"], arguments))
        text = "".join(block["text"] for block in self._blocks.values() if block["type"] == "text")
        # The API writes blank text blocks, and refuses to take them back.
        content = [b for b in self._blocks.values() if b["type"] != "text" or b["text"].strip()]
        reply = replace(self.counts(), text=text)
        return ApiResponse(reply, calls, {"role": "assistant", "content": content})

    def counts(self) -> Reply:
        """The tokens so far, as a reply with no text."""
        read = self._usage.get("cache_read_input_tokens", 0)
        write = self._usage.get("cache_creation_input_tokens", 0)
        tokens_in = self._usage.get("input_tokens")
        if tokens_in is not None:
            tokens_in += read + write  # the API counts the cached tokens apart
        tokens_out = self._usage.get("output_tokens")
        if self.stop is None:  # the real count comes only at the end
            tokens_out = max(tokens_out or 0, self._characters // 4)
        return Reply("", tokens_in, tokens_out, read, write)


# Claude on Amazon's, Google's and Microsoft's clouds, through the Anthropic SDK's own clients.
#
# Each client rewrites a Messages request for its cloud, and signs it.


class _CloudBackend(AnthropicBackend):
    @property
    def _is_claude(self) -> bool:
        return True  # a deployment or an inference profile can have any name


class BedrockBackend(_CloudBackend):
    sdk = Sdk("anthropic", "AsyncAnthropicBedrock")


class VertexBackend(_CloudBackend):
    sdk = Sdk("anthropic", "AsyncAnthropicVertex", key_argument="access_token")


class FoundryBackend(_CloudBackend):
    sdk = Sdk("anthropic", "AsyncAnthropicFoundry")
