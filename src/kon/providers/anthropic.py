"""Claude, at Anthropic or on a cloud, and any other server that speaks the Messages API."""

import re
from typing import Any

from kon.errors import ModelError
from kon.providers.base import Json, Reply, Traits
from kon.providers.faults import no_model_named
from kon.providers.http import (
    Exchange,
    HttpBackend,
    Sdk,
    find_listed,
    listed_context,
    without_reasoning,
)

_CLAUDE_CONTEXT = 200_000
_CLAUDE_OUTPUT = 128_000  # tokens, until the server names a lower limit
_BREAKPOINTS = 4  # the API's limit for one request
_SHORTEST_CACHED = 2_000  # characters; no model caches fewer than 512 tokens
_OUTPUT_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)")  # an older model's complaint
# A Claude before 4.7, by its ID or by Bedrock's complaint.
_TOO_OLD = re.compile(r"claude-(v2|instant|3|\w+-4-([0-6]\b|20))|(API |anthropic[_-])version")


class AnthropicBackend(HttpBackend):
    """One seat on such a server."""

    sdk = Sdk("anthropic", "AsyncAnthropic")
    optional = {  # noqa: RUF012
        "effort": "effort",
        "a reply schema": "output_config|schema|grammar|output format",
    }

    @property
    def _is_claude(self) -> bool:
        # On a cloud, a deployment or an inference profile can have any name.
        return "claude" in self.model.lower() or self.sdk != AnthropicBackend.sdk

    async def discover(self) -> Traits:
        if self._is_claude:
            self.most_output = _CLAUDE_OUTPUT
            return Traits(_CLAUDE_CONTEXT, structured=False, tools=True)
        if not self.model:
            raise ModelError(no_model_named(self.provider.name))
        listing = await self.endpoint.get().probe("/v1/models")
        return Traits(listed_context(find_listed(listing, self.model)), structured=True)

    def adapt(self, complaint: str) -> bool:
        limit = _OUTPUT_LIMIT.search(complaint)
        if not limit or 0 < self.most_output <= int(limit[1]):
            return False
        self.most_output = int(limit[1])
        return True

    async def send(self, exchange: Exchange) -> None:
        endpoint = self.endpoint.get()
        body = self._body(exchange)
        # Seats share the cache up to the first breakpoint, if all these fields are the same.
        fields = map(body.get, ("model", "tools", "system", "output_config"))
        opening = repr([*fields, body["messages"][0]["content"][0]])
        is_cached = self._is_claude and len(opening) >= _SHORTEST_CACHED
        async with (
            endpoint.turn_at_cache(opening if is_cached else object()) as began,
            endpoint.client.messages.stream(**body) as stream,
        ):
            async for event in stream:
                began.set()
                message = stream.current_message_snapshot
                message.content = message.content or []  # the SDK appends to it
                exchange.stop = message.stop_reason
                exchange.counts = _counts(message.usage)
                for field in ("text", "thinking", "partial_json"):
                    exchange.wrote(getattr(event, field, ""))
        if not exchange.stop:  # the stream was cut, and none of it is a reply
            return
        if details := message.stop_details:
            exchange.refusal = ": ".join(filter(None, (details.category, details.explanation)))
        for block in message.content:
            if block.type == "text":
                exchange.text += block.text
                if not block.text.strip():  # the API writes these, and refuses to take them back
                    continue
            elif block.type == "tool_use":
                exchange.calls.append((block.id, block.name, block.input))
            exchange.said.append(block.to_dict(exclude_none=True, warnings=False))
        if not (self._is_claude or any(block.get("thinking") for block in exchange.said)):
            exchange.text = without_reasoning(exchange.text)

    def _body(self, exchange: Exchange) -> Json:
        from anthropic import omit, transform_schema

        request = exchange.request
        output: Json = {}
        if request.schema and "a reply schema" not in self.without:
            schema = transform_schema(dict(request.schema))
            output["format"] = {"type": "json_schema", "schema": schema}
        if request.effort and "effort" not in self.without:
            output["effort"] = request.effort
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ]
        return {
            "model": self.model,
            "max_tokens": exchange.max_tokens,
            "system": request.system or omit,
            "messages": _messages(exchange),
            "output_config": output or omit,
            "tools": tools or omit,
            "tool_choice": {"type": "none"} if tools and exchange.must_answer else omit,
        }


def _messages(exchange: Exchange) -> list[Json]:
    """The conversation, with cache breakpoints on its first part and its last ones."""
    messages: list[Json] = []
    ends: list[Json] = []
    for message in exchange.request.messages:
        first, *rest = [part for part in message.parts if part.strip()] or ["(nothing)"]
        # The gap opens a part, so that a part reads the same whether or not another follows it.
        texts = [first, *(f"\n\n{part}" for part in rest)]
        blocks = [{"type": "text", "text": text} for text in texts]
        messages.append({"role": message.role, "content": blocks})
        if message.role == "user":
            ends += blocks
    for said, results in exchange.earlier:
        blocks = [
            {"type": "tool_result", "tool_use_id": call_id, "content": result}
            for call_id, result in results
        ]
        messages += [{"role": "assistant", "content": said}, {"role": "user", "content": blocks}]
        ends.append(blocks[-1])
    for block in ends[:1] + ends[1 - _BREAKPOINTS :]:
        block["cache_control"] = {"type": "ephemeral"}
    return messages


def _counts(usage: Any) -> Reply:
    read = usage.cache_read_input_tokens or 0
    write = usage.cache_creation_input_tokens or 0
    tokens_in = usage.input_tokens
    if tokens_in is not None:
        tokens_in += read + write  # the API counts the cached tokens apart
    return Reply("", tokens_in, usage.output_tokens, read, write)


# On a cloud, the SDK's own client rewrites each request and signs it.


class BedrockBackend(AnthropicBackend):
    sdk = Sdk("anthropic", "AsyncAnthropicBedrock")

    def adapt(self, complaint: str) -> bool:
        if _TOO_OLD.search(f"{self.model} {complaint}"):
            raise ModelError(
                f"{self.model} is too old for Bedrock, which offers the API version that kon uses "
                "only for Claude 4.7 and later. Use --model bedrock:opus. "
                f"It said: {complaint:.300}"
            )
        return super().adapt(complaint)


class VertexBackend(AnthropicBackend):
    sdk = Sdk("anthropic", "AsyncAnthropicVertex", key_argument="access_token")


class FoundryBackend(AnthropicBackend):
    sdk = Sdk("anthropic", "AsyncAnthropicFoundry")
