"""OpenAI's own service, and any server that copies its Chat Completions API.

OpenAI itself gets the Responses API, the only one on which its recent models both reason and call
tools. Other servers get Chat Completions, each in a dialect of its own.
"""

import re
from typing import Any

from kon.errors import ContextOverflow, ModelError
from kon.providers.base import Access, Json, Reply, Request, Traits, closed
from kon.providers.faults import Transient, no_model_named
from kon.providers.http import (
    UNKNOWN_CONTEXT,
    Exchange,
    HttpBackend,
    Sdk,
    find_listed,
    listed_context,
    parse_json,
    without_reasoning,
)
from kon.providers.table import Provider

_OPENAI_URL = re.compile(r"https?://([\w-]+\.)*api\.openai\.com(:\d+)?(/|$)", re.IGNORECASE)
_OPENAI_CONTEXT = 128_000
_PASSING_FAILURES = (None, "server_error", "rate_limit_exceeded")  # codes in the Responses API
# Servers' names for a message's reasoning. Some refuse a tool's result unless it comes back.
_REASONING = ("reasoning_content", "reasoning")
_RETURNED = {"tool_calls", "extra_content", *_REASONING}  # the second is Gemini's signature

# What a server's complaint may ask for: another API, another name for the output limit, or
# DeepSeek's field on every reply.
_DEMANDS = re.compile("v1/responses|max_completion_tokens|reasoning_content")

_WORD = re.compile(r"[^\W_]+")
_FEWEST_KEPT = 1024  # half of the smallest context in use; a lower count is no sign of a cut prompt
_SMALLEST_USUAL_CONTEXT = 4096


class OpenAIBackend(HttpBackend):
    """One seat on such a server."""

    sdk = Sdk("openai", "AsyncOpenAI")
    optional = {  # noqa: RUF012
        "encrypted reasoning": r"encrypted[ _]content",
        "an output limit": "max_(completion_|output_)?tokens",
        "effort": "reasoning|thinking|chat_template_kwargs",
        "token counts": "stream_options",
        "tools": r"\btools?\b|tool_choice",
        "a reply schema": r"response_format|schema|grammar",
    }
    _may_reason = True  # until reasoning leaves no room for a reply

    def __init__(self, provider: Provider, model: str, access: Access) -> None:
        super().__init__(provider, model, access)
        url = self.url
        self._root = (url or provider.default_url).rstrip("/").removesuffix("/v1")
        self._is_vendors_own = provider.metered and not url
        self._is_openai = _OPENAI_URL.match(url) if url else provider.name == "openai"
        self._demands: set[str] = set()

    async def discover(self) -> Traits:
        provider = self.provider
        if self._is_openai:
            if not self.model:
                raise ModelError(no_model_named(provider.name))
            return Traits(_OPENAI_CONTEXT, structured=False, tools=True)
        endpoint = self.endpoint.get()
        entry = find_listed(await endpoint.probe("/models"), self.model)
        self.model = self.model or entry.get("id", "")
        if not self.model:
            raise ModelError(
                f"The server at {endpoint.address} did not list a model: check that it is running "
                f"and takes your key, or name one, as --model {provider.name}:MODEL."
            )
        if entry.get("owned_by") == "llamacpp":
            props = await endpoint.probe(f"{self._root}/props")
            context = props.get("default_generation_settings", {}).get("n_ctx")
            tools = bool(props.get("chat_template_caps", {}).get("supports_tool_calls"))
            return Traits(
                context or listed_context(entry),
                structured=True,
                constrained=not tools,
                tools=tools,
            )
        usual = provider.likely_context if self._is_vendors_own else UNKNOWN_CONTEXT
        return Traits(listed_context(entry, usual), structured=True, tools=True)

    def adapt(self, complaint: str) -> bool:
        new = set(_DEMANDS.findall(complaint)) - self._demands
        self._demands |= new
        return bool(new)

    async def send(self, exchange: Exchange) -> None:
        request = exchange.request
        send, limit_field = self._send_chat, "max_tokens"
        if self._is_openai or "v1/responses" in self._demands:
            send, limit_field = self._send_responses, "max_output_tokens"
        elif "max_completion_tokens" in self._demands:
            limit_field = "max_completion_tokens"
        body: Json = {"model": self.model, "stream": True}
        if "an output limit" not in self.without:
            body[limit_field] = exchange.max_tokens
        if request.tools and exchange.must_answer:
            body["tool_choice"] = "none"
        await send(exchange, body)

    async def _send_responses(self, exchange: Exchange, body: Json) -> None:
        request, endpoint = exchange.request, self.endpoint.get()
        messages = request.as_chat(with_system=False)
        for said, results in exchange.earlier:
            messages += said
            for call_id, result in results:
                messages += [{"type": "function_call_output", "call_id": call_id, "output": result}]
        if request.system:
            body["instructions"] = request.system
        if request.effort and "effort" not in self.without:
            body["reasoning"] = {"effort": request.effort}
        if functions := _functions(request):
            # Strict mode, the default here, would make every optional argument required.
            body["tools"] = [{"type": "function", "strict": False, **each} for each in functions]
            if "encrypted reasoning" not in self.without:
                body["include"] = ["reasoning.encrypted_content"]
        error, output = None, []
        # By default, OpenAI would keep the repository's code for a month.
        events = await endpoint.client.responses.create(input=messages, store=False, **body)
        async with events:
            async for event in events:
                match event.type:
                    case "response.output_text.delta" | "response.function_call_arguments.delta":
                        exchange.wrote(event.delta)
                    case "response.output_item.done":
                        # Some gateways leave the items out of the last event.
                        output.append(event.item)
                    case "response.completed" | "response.incomplete" | "response.failed":
                        exchange.stop = event.type.removeprefix("response.")
                        _read_response(event.response, event.response.output or output, exchange)
                        error = event.response.error
                    case "error":
                        error = event
        if error:
            status = 200 if error.code in _PASSING_FAILURES else 400
            raise endpoint.fault(status, error.to_dict(warnings=False), self.model)

    async def _send_chat(self, exchange: Exchange, body: Json) -> None:
        request = exchange.request
        messages = request.as_chat()
        for said, results in exchange.earlier:
            messages += said
            for call_id, result in results:
                messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
        for message in messages:
            # The record keeps none of an earlier turn's reasoning.
            if "reasoning_content" in self._demands and message["role"] == "assistant":
                message.setdefault("reasoning_content", "")
        if "token counts" not in self.without:
            body["stream_options"] = {"include_usage": True}
        if "effort" not in self.without:
            if not self._may_reason:  # the first is for Ollama, the second for llama.cpp and vLLM
                body["reasoning_effort"] = "none"
                body["extra_body"] = {"chat_template_kwargs": {"enable_thinking": False}}
            elif request.effort:
                body["reasoning_effort"] = request.effort
        if functions := _functions(request):
            body["tools"] = [{"type": "function", "function": function} for function in functions]
        if request.schema and "a reply schema" not in self.without:
            schema = closed(request.schema, bounds=exchange.traits.constrained)
            named = {"name": "reply", "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        completions = self.endpoint.get().client.chat.completions
        async with await completions.create(messages=messages, **body) as chunks:
            has_reasoned = await _read_completion(chunks, exchange)
        if self._is_vendors_own:
            return
        await self._require_whole_prompt(messages, exchange.counts.tokens_in or 0)
        if exchange.stop == "length" and has_reasoned and self._may_reason:
            # A small context leaves little room for output, and reasoning can take all of it.
            self._may_reason = False
            raise Transient(f"{self.model} spent its output limit thinking. Turning reasoning off.")

    async def _require_whole_prompt(self, messages: list[Json], read: int) -> None:
        """Raise if the server cut the prompt and answered anyway, as Ollama does by default.

        The sign is that it counted fewer tokens than the prompt has words.
        """
        if not _FEWEST_KEPT <= read < sum(len(_WORD.findall(m["content"])) for m in messages):
            return
        context = max(read, _SMALLEST_USUAL_CONTEXT)
        loaded = await self.endpoint.get().probe(f"{self._root}/api/ps")
        for entry in loaded.get("models") or ():
            if entry.get("name") in (self.model, f"{self.model}:latest"):
                context = listed_context(entry, context)
        cause = (
            f"The server cut the prompt for {self.model} to {read} tokens without saying so. Raise "
            "its context: for Ollama, restart it with OLLAMA_CONTEXT_LENGTH=32768 or more."
        )
        self.access.notify(f"{cause} Going on with a shorter prompt.")
        raise ContextOverflow(cause, context)


def _functions(request: Request) -> list[Json]:
    """The tools to offer, as both APIs describe a function."""
    return [
        {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        for tool in request.tools
    ]


def _read_response(response: Any, items: list[Any], exchange: Exchange) -> None:
    """Read the last event of the Responses API, which holds the whole response."""
    for item in items:
        exchange.said.append(item.to_dict(warnings=False))  # OpenAI stores none of it
        if item.type == "function_call":
            exchange.calls.append((item.call_id, item.name, parse_json(item.arguments or "{}")))
        elif item.type == "message" and item.phase != "commentary":
            for part in item.content:
                if part.type == "refusal":
                    exchange.stop, exchange.refusal = "refusal", part.refusal or ""
                else:
                    exchange.text += part.text
    if response.incomplete_details:
        exchange.stop = response.incomplete_details.reason or exchange.stop
    if usage := response.usage:
        exchange.counts = _counts(
            usage.input_tokens, usage.output_tokens, usage.input_tokens_details
        )


async def _read_completion(chunks: Any, exchange: Exchange) -> bool:
    """Have the SDK join a stream of Chat Completions. Return whether the model reasoned."""
    from openai.lib.streaming.chat import ChatCompletionStreamState

    state: Any = ChatCompletionStreamState()
    calls: list[tuple[int, str]] = []
    details: list[Json] = []
    async for chunk in chunks:
        if usage := chunk.usage:
            tokens_in, tokens_out = usage.prompt_tokens, usage.completion_tokens
            if tokens_in and usage.total_tokens:  # Gemini counts its reasoning only in the total
                tokens_out = max(tokens_out or 0, usage.total_tokens - tokens_in)
            exchange.counts = _counts(tokens_in, tokens_out, usage.prompt_tokens_details)
        for choice in chunk.choices or ():
            exchange.stop = exchange.stop or choice.finish_reason
            if delta := choice.delta:
                choice.index = 0
                for piece in delta.tool_calls or ():
                    _number_call(piece, calls)
                for piece in delta.model_extra.pop("reasoning_details", None) or ():
                    _add_detail(details, piece)
                state.handle_chunk(chunk)
                for field in ("content", *_REASONING):
                    exchange.wrote(getattr(delta, field, None) or "")
    if not exchange.stop:
        return False
    message = state.current_completion_snapshot.choices[0].message
    if message.refusal:
        exchange.stop, exchange.refusal = "refusal", message.refusal
    written = message.content or ""
    reasons_apart = any(map(message.model_extra.get, _REASONING))
    exchange.text = written if reasons_apart else without_reasoning(written)
    said = message.model_dump(include=_RETURNED, exclude_none=True, warnings=False)
    if details:
        said["reasoning_details"] = details
    for call in said.get("tool_calls", ()):
        del call["index"]
        function = call["function"]
        arguments = function["arguments"] = function.get("arguments") or "{}"
        exchange.calls.append((call["id"], function.get("name"), parse_json(arguments)))
    exchange.said = [said | {"role": "assistant", "content": exchange.text}]
    return reasons_apart or exchange.text != written


def _counts(tokens_in: int | None, tokens_out: int | None, details: Any) -> Reply:
    cache = (getattr(details, name, 0) or 0 for name in ("cached_tokens", "cache_write_tokens"))
    return Reply("", tokens_in, tokens_out, *cache)


def _number_call(piece: Any, calls: list[tuple[int, str]]) -> None:
    """Number a piece of a tool call as the SDK needs. Gemini gives all calls one index, or none.

    `calls` has the server's index and the ID of each call so far.
    """
    index = piece.index or 0
    is_another = (index, piece.id) not in calls if piece.id else piece.index is None
    if index not in dict(calls) or (piece.function.name and is_another):
        piece.id = piece.id or f"call_{len(calls)}"
        calls.append((index, piece.id))
    else:
        piece.id = piece.function.name = None  # the SDK would join them to the first piece's
    piece.index = calls.index((index, dict(calls)[index]))
    piece.type = "function"


def _add_detail(details: list[Json], piece: Json) -> None:
    """Join a piece to its block of OpenRouter's reasoning, since a signature covers the whole."""
    field = piece.get("type", "").removeprefix("reasoning.")
    last = details[-1] if details else {}
    if field in ("text", "summary") and all(last.get(k) == piece.get(k) for k in ("type", "index")):
        piece[field] = (last.get(field) or "") + (piece.get(field) or "")
        last |= {key: value for key, value in piece.items() if value}
    else:
        details.append(piece)
