"""OpenAI's own service, and any server that copies its Chat Completions API."""

from collections.abc import Callable, Mapping
from typing import ClassVar
from urllib.parse import urlsplit

from kon.errors import ContextOverflow, ModelError
from kon.providers import http
from kon.providers.base import Access, Reply, Traits, closed
from kon.providers.credentials import scrub
from kon.providers.endpoint import Json, Sdk
from kon.providers.faults import Rejected, Transient, no_model_named, stop_fault
from kon.providers.http import (
    UNKNOWN_CONTEXT,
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
from kon.providers.table import Provider

# OpenAI's Chat Completions API, as the many servers that copy it really speak it.

# Servers' names for a message's reasoning. Some refuse a tool's result unless it comes back.
_REASONING_FIELDS = ("reasoning_content", "reasoning")


def chat_messages(attempt: ApiRequest) -> list[Json]:
    """The conversation so far, tool calls and their results included."""
    request = attempt.request
    messages: list[Json] = []
    if request.system:
        messages.append({"role": "system", "content": request.system})
    messages += [{"role": message.role, "content": message.text} for message in request.messages]
    for response, results in attempt.earlier:
        messages.append(dict(response.message))
        for call, result in zip(response.calls, results, strict=True):
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return messages


class CompletionStream:
    """A completion, put together from its stream."""

    def __init__(self, on_output: Callable[[int], None]) -> None:
        self.stop: str | None = None
        self.refusal = ""
        self._on_output = on_output
        self._text = ""
        self._returned: Json = {}  # fields of the message that go back to the server as they came
        self._calls: list[Json] = []
        self._call_at: dict[int, Json] = {}  # the newest call at each index of the stream
        self._usage: Json = {}
        self._characters = 0

    def take(self, chunk: Json) -> None:
        self._usage = chunk.get("usage") or self._usage
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            if delta.get("refusal"):
                self.stop = "refusal"
                self.refusal += delta["refusal"]
            self.stop = self.stop or choice.get("finish_reason")
            self._text += delta.get("content") or ""
            self._characters += len(delta.get("content") or "")
            self._take_reasoning(delta)
            for piece in delta.get("tool_calls") or ():
                self._take_call(piece)
            self._on_output(self._characters // 4)

    def _take_reasoning(self, delta: Json) -> None:
        for field in _REASONING_FIELDS:
            if isinstance(piece := delta.get(field), str):
                self._returned[field] = self._returned.get(field, "") + piece
                self._characters += len(piece)
        if delta.get("extra_content"):  # Gemini's signature
            self._returned["extra_content"] = delta["extra_content"]
        for piece in delta.get("reasoning_details") or ():  # OpenRouter's signed blocks
            _add_detail(self._returned.setdefault("reasoning_details", []), piece)

    def _take_call(self, piece: Json) -> None:
        """Add a piece to its tool call. Gemini numbers no call, so a new ID starts one too."""
        index = piece.get("index") or 0
        function = piece.get("function") or {}
        call = self._call_at.get(index)
        if call is None or _starts_another(call, piece):
            call = {
                "id": piece.get("id") or f"call_{len(self._calls)}",
                "type": "function",
                "function": {"name": "", "arguments": ""},
            }
            self._call_at[index] = call
            self._calls.append(call)
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        call["function"]["arguments"] += function.get("arguments") or ""
        for field, value in piece.items():
            if value is not None and field not in ("index", "id", "type", "function"):
                call[field] = value

    @property
    def has_reasoned(self) -> bool:
        """Whether any of the output was reasoning, in its own field or in the text."""
        return self._reasons_apart or without_reasoning(self._text) != self._text

    @property
    def _reasons_apart(self) -> bool:
        return any(self._returned.get(field) for field in _REASONING_FIELDS)

    def response(self) -> ApiResponse:
        text = self._text
        if not self._reasons_apart:
            text = without_reasoning(text)
        calls = []
        for call in self._calls:
            function = call["function"]
            function["arguments"] = function["arguments"] or "{}"
            arguments = parse_arguments(function["arguments"])
            calls.append(ToolCall(call["id"], function["name"], arguments))
        message = {"role": "assistant", "content": text, "tool_calls": self._calls}
        return ApiResponse(self._reply(text), calls, message | self._returned)

    def counts(self) -> Reply:
        """The tokens so far. A stream that was cut has reported none, so its output is guessed."""
        if not self._usage:
            return Reply("", None, self._characters // 4)
        return self._reply("")

    def _reply(self, text: str) -> Reply:
        tokens_in = self._usage.get("prompt_tokens")
        tokens_out = self._usage.get("completion_tokens")
        if tokens_in and tokens_out is not None:
            # Gemini bills its reasoning, and counts it only in the total.
            tokens_out = max(tokens_out, (self._usage.get("total_tokens") or 0) - tokens_in)
        cached = (self._usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        return Reply(text, tokens_in, tokens_out, cached)


def _starts_another(call: Json, piece: Json) -> bool:
    """Whether a piece that has the same index as `call` is a different call all the same."""
    if not (piece.get("function") or {}).get("name"):
        return False
    if piece.get("id"):
        return bool(piece["id"] != call["id"])
    return piece.get("index") is None


def _add_detail(details: list[Json], piece: Json) -> None:
    """Join a piece to the reasoning block that it continues, since a signature covers the whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    if not field or any(last.get(key) != piece.get(key) for key in ("type", "index")):
        details.append(dict(piece))
        return
    joined = (last.get(field) or "") + (piece.get(field) or "")
    last |= {key: value for key, value in piece.items() if value}
    last[field] = joined


# OpenAI's Responses API, the only one on which its recent models both reason and call tools.


def input_items(attempt: ApiRequest) -> list[Json]:
    """The conversation so far. Nothing is stored at OpenAI, so every output item goes back."""
    items: list[Json] = [
        {"role": message.role, "content": message.text} for message in attempt.request.messages
    ]
    for response, results in attempt.earlier:
        items += response.message["output"]
        for call, result in zip(response.calls, results, strict=True):
            items.append({"type": "function_call_output", "call_id": call.id, "output": result})
    return items


class OutputStream:
    """A response, put together from its stream. `stop` is in the words of Chat Completions."""

    def __init__(self, on_output: Callable[[int], None]) -> None:
        self.stop: str | None = None
        self.refusal = ""
        self.error: Json | None = None
        self._on_output = on_output
        self._items: list[Json] = []
        self._usage: Json = {}
        self._characters = 0

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.function_call_arguments.delta":
                self._characters += len(event.get("delta") or "")
                self._on_output(self._characters // 4)
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._finish(event["type"], event["response"])
            case "error":
                self.error = event

    def _finish(self, kind: str, response: Json) -> None:
        self._items = response.get("output") or self._items
        self._usage = response.get("usage") or {}
        if kind == "response.failed":
            self.error = response.get("error") or {"message": "the response failed"}
        elif kind == "response.incomplete":
            reason = (response.get("incomplete_details") or {}).get("reason") or "incomplete"
            self.stop = {"max_output_tokens": "length"}.get(reason, reason)
        elif any(part["type"] == "refusal" for part in self._answer_parts()):
            self.stop = "refusal"
            self.refusal = "".join(part.get("refusal") or "" for part in self._answer_parts())
        else:
            self.stop = "stop"

    def _answer_parts(self) -> list[Json]:
        """The content of the messages, less the commentary that comes before an answer."""
        parts = []
        for item in self._items:
            if item["type"] == "message" and item.get("phase") != "commentary":
                parts += item["content"]
        return parts

    def response(self) -> ApiResponse:
        text = "".join(part.get("text", "") for part in self._answer_parts())
        calls = [
            ToolCall(item["call_id"], item["name"], parse_arguments(item["arguments"]))
            for item in self._items
            if item["type"] == "function_call"
        ]
        return ApiResponse(self._reply(text), calls, {"output": self._items})

    def counts(self) -> Reply:
        """The tokens so far. A stream that was cut has reported none, so its output is guessed."""
        if not self._usage:
            return Reply("", None, self._characters // 4)
        return self._reply("")

    def _reply(self, text: str) -> Reply:
        usage = self._usage
        details = usage.get("input_tokens_details") or {}
        return Reply(
            text,
            usage.get("input_tokens"),
            usage.get("output_tokens"),
            details.get("cached_tokens") or 0,
            details.get("cache_write_tokens") or 0,
        )


# OpenAI's own service, and any server that copies its Chat Completions API.

_OPENAI_CONTEXT = 128_000
_IDLE = 600  # these servers are silent while they reason, queue or read the prompt
_PASSING_FAILURES = (None, "server_error", "rate_limit_exceeded")  # codes in the Responses API


class OpenAIBackend(HttpBackend):
    """One seat. OpenAI itself gets the Responses API, and other servers Chat Completions."""

    sdk = Sdk("openai", "AsyncOpenAI")
    optional: ClassVar[Mapping[str, str]] = {
        "encrypted reasoning": r"encrypted[ _]content",
        "an output limit": "max_(completion_|output_)?tokens",
        "effort": "reasoning|thinking|chat_template_kwargs",
        "token counts": "stream_options",
        "tools": r"\btools?\b|tool_choice",
        "a reply schema": r"response_format|schema|grammar",
    }

    def __init__(self, provider: Provider, model: str, access: Access) -> None:
        super().__init__(provider, model, access)
        self._server = (self.url or provider.default_url).rstrip("/")
        self._is_vendors_own = provider.metered and not self.url
        self._is_openai = _is_openai_host(self._server) or (
            provider.name == "openai" and not self.url
        )
        # What the server has been found to want. Its replies change these.
        self._uses_responses = self._is_openai
        self._limit_field = "max_tokens"
        self._needs_reasoning_field = False
        self._may_reason = True

    async def discover(self) -> Traits:
        name = self.provider.name
        if self._is_openai:
            if not self.model:
                raise ModelError(no_model_named(name))
            return Traits(_OPENAI_CONTEXT, structured=False, tools=True)
        endpoint = self.endpoint.get()
        entry = find_listed(await endpoint.probe("/models"), self.model)
        self.model = self.model or entry.get("id", "")
        if not self.model:
            raise ModelError(
                f"The server at {endpoint.address} did not list a model: check that it is running "
                f"and takes your key, or name one, as --model {name}:MODEL."
            )
        if entry.get("owned_by") == "llamacpp":
            return await self._discover_llama_cpp(entry)
        usual = self.provider.likely_context if self._is_vendors_own else UNKNOWN_CONTEXT
        return Traits(listed_context(entry, usual), structured=True, tools=True)

    async def _discover_llama_cpp(self, entry: Json) -> Traits:
        props = await self.endpoint.get().probe(self._server.removesuffix("/v1") + "/props")
        context = props.get("default_generation_settings", {}).get("n_ctx") or listed_context(entry)
        tools = bool(props.get("chat_template_caps", {}).get("supports_tool_calls"))
        return Traits(context, structured=True, constrained=not tools, tools=tools)

    async def send(self, attempt: ApiRequest, traits: Traits) -> ApiResponse:
        while True:
            try:
                if self._uses_responses:
                    return await self._send_responses(attempt, traits)
                return await self._send_chat(attempt, traits)
            except Rejected as fault:
                if not self._adapt(fault.detail, attempt):
                    raise

    def _adapt(self, complaint: str, attempt: ApiRequest) -> bool:
        """Change the next request as a server's complaint says to. False if it says nothing new."""
        if self._uses_responses:
            return False
        if "v1/responses" in complaint and not attempt.earlier:  # a gateway in front of OpenAI
            self._uses_responses = True
        elif "max_completion_tokens" in complaint and self._limit_field == "max_tokens":
            self._limit_field = "max_completion_tokens"
        elif "reasoning_content" in complaint and not self._needs_reasoning_field:
            self._needs_reasoning_field = True
        else:
            return False
        return True

    async def _send_chat(self, attempt: ApiRequest, traits: Traits) -> ApiResponse:
        stream = CompletionStream(attempt.on_output)
        body = self._chat_body(attempt, traits)
        idle = self.access.idle_timeout or _IDLE
        with counting_loss(attempt, stream.counts):
            await self.endpoint.get().stream("/chat/completions", body, idle, stream.take)
            response = stream.response()
            if not self._is_vendors_own and http.was_truncated(body["messages"], response.reply):
                raise await self._truncation_fault(response.reply)
            ran_out_reasoning = stream.stop == "length" and stream.has_reasoned
            if ran_out_reasoning and self._may_reason and not self._is_vendors_own:
                # A small context leaves little room for output, and reasoning can take all of it.
                self._may_reason = False
                cause = f"{self.model} spent its output limit on reasoning."
                self.access.notify(f"{cause} Asking again with reasoning off.")
                raise Transient(cause, wait=0)
            if stream.stop not in ("stop", "eos", "tool_calls"):
                raise stop_fault(stream.stop, self.model, scrub(stream.refusal, self.access))
        return response

    async def _truncation_fault(self, reply: Reply) -> ContextOverflow:
        """Tell the user, and make the error on which the runner tries a shorter prompt."""
        read = reply.tokens_in or 0
        root_url = self._server.removesuffix("/v1")
        context = await http.real_context(self.endpoint.get(), root_url, self.model, read)
        cause = f"The server cut the prompt for {self.model} to {read} tokens without saying so."
        self.access.notify(f"{cause} Going on with less in it. {http.ADVICE}")
        return ContextOverflow(f"{cause} {http.ADVICE}", context)

    async def _send_responses(self, attempt: ApiRequest, traits: Traits) -> ApiResponse:
        stream = OutputStream(attempt.on_output)
        body = self._responses_body(attempt, traits)
        endpoint = self.endpoint.get()
        with counting_loss(attempt, stream.counts):
            await endpoint.stream(
                "/responses", body, self.access.idle_timeout or _IDLE, stream.take
            )
            if stream.error:
                status = 200 if stream.error.get("code") in _PASSING_FAILURES else 400
                raise endpoint.fault(status, stream.error, self.model)
            if stream.stop != "stop":
                raise stop_fault(stream.stop, self.model, scrub(stream.refusal, self.access))
        return stream.response()

    def _chat_body(self, attempt: ApiRequest, traits: Traits) -> Json:
        request, without = attempt.request, attempt.without
        messages = chat_messages(attempt)
        if self._needs_reasoning_field:
            # DeepSeek wants it on every reply, and the record keeps none of an earlier turn's.
            for message in messages:
                if message["role"] == "assistant":
                    message.setdefault("reasoning_content", "")
        body: Json = {"model": self.model, "messages": messages, "stream": True}
        if "token counts" not in without:
            body["stream_options"] = {"include_usage": True}
        if "an output limit" not in without:
            body[self._limit_field] = min(request.max_tokens, traits.context // 2)
        if "effort" not in without:
            if not self._may_reason:
                body["reasoning_effort"] = "none"  # for Ollama
                body["chat_template_kwargs"] = {"enable_thinking": False}  # llama.cpp and vLLM
            elif request.effort:
                body["reasoning_effort"] = request.effort
        if functions := _functions(attempt, traits):
            body["tools"] = [{"type": "function", "function": function} for function in functions]
            if attempt.must_answer:
                body["tool_choice"] = "none"
        if request.schema and "a reply schema" not in without:
            schema = closed(request.schema, bounds=traits.constrained)
            named = {"name": "reply", "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body

    def _responses_body(self, attempt: ApiRequest, traits: Traits) -> Json:
        request, without = attempt.request, attempt.without
        body: Json = {"model": self.model, "input": input_items(attempt), "stream": True}
        body["store"] = False  # by default, OpenAI would keep the repository's code for a month
        if request.system:
            body["instructions"] = request.system
        if "an output limit" not in without:
            body["max_output_tokens"] = min(request.max_tokens, traits.context // 2)
        if request.effort and "effort" not in without:
            body["reasoning"] = {"effort": request.effort}
        if functions := _functions(attempt, traits):
            # Strict mode, the default here, would make every optional argument required.
            body["tools"] = [{"type": "function", "strict": False, **each} for each in functions]
            if attempt.must_answer:
                body["tool_choice"] = "none"
            if "encrypted reasoning" not in without:
                body["include"] = ["reasoning.encrypted_content"]
        return body


def _is_openai_host(url: str) -> bool:
    """Whether this is OpenAI's own service, in any of its regions."""
    try:
        host = urlsplit(url).hostname
    except ValueError:
        return False
    return f".{host}".endswith(".api.openai.com")


def _functions(attempt: ApiRequest, traits: Traits) -> list[Json]:
    """The tools to offer, as both APIs describe a function."""
    if not traits.tools:
        return []
    return [
        {"name": tool.name, "description": tool.description, "parameters": dict(tool.schema)}
        for tool in attempt.request.tools
    ]
