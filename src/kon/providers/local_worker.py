"""The process that holds an embedded model: a JSON line in for each job, and JSON lines out."""

import contextlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_NEEDED = ("config.json", "tokenizer.json", "tokenizer_config.json")
_OPTIONAL = ("generation_config.json", "chat_template.jinja")
_INDEX = "model.safetensors.index.json"
_LARGEST_CONTEXT = 16_384  # a CPU takes minutes to read more
_SAMPLING: dict[str, Any] = {
    "temperature": 0.4,
    "top_k": 40,
    "min_p": 0.05,
    # Small models fall into loops. DRY penalises only a long repeat, so names can still be copied.
    "dry_multiplier": 0.8,
    "dry_base": 1.75,
    "dry_allowed_length": 8,
}


def on_disk(model: str) -> Path | None:
    """The model's folder; None if it has to be downloaded."""
    if (folder := Path(os.path.expanduser(model))).is_dir():  # noqa: PTH111
        return folder
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        return _from_hub(model, cached=True)
    except LocalEntryNotFoundError:
        return None


def _from_hub(model: str, cached: bool) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def get(name: str) -> Path:
        return Path(hf_hub_download(model, name, local_files_only=cached))

    paths = [get(name) for name in _NEEDED]
    for name in _OPTIONAL:
        with contextlib.suppress(EntryNotFoundError):
            get(name)
    try:
        get("model.safetensors")
    except EntryNotFoundError:
        for shard in sorted(set(json.loads(get(_INDEX).read_bytes())["weight_map"].values())):
            get(shard)
    return paths[0].parent


def generate(
    runner: Any, job: dict[str, Any], context: int, say: Callable[..., None]
) -> dict[str, Any]:
    """Do one job: write the reply to a conversation, under its schema if it has one."""
    from mistralrs import ChatCompletionRequest

    options = dict(_SAMPLING)
    if job["schema"]:
        # Given free whitespace, a small model can write nothing else until its tokens run out.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        grammar = json.dumps({**job["schema"], "x-guidance": layout})
        options |= {"grammar": grammar, "grammar_type": "json_schema"}
    request = ChatCompletionRequest(
        model="default",
        messages=job["messages"],
        max_tokens=min(job["max_tokens"], context // 2),
        stream=True,
        enable_thinking=False,
        **options,
    )
    pieces, stop, usage = [], None, None
    try:
        for chunk in runner.send_chat_completion_request(request):
            pieces.append(chunk.choices[0].delta.content or "")
            stop, usage = chunk.choices[0].finish_reason, chunk.usage
            say(written=len(pieces))
    except ValueError as error:
        if "sequence length is greater" in str(error):
            return {"stop": "overflow"}
        raise
    if stop == "length" and usage and usage.total_tokens >= context:
        return {"stop": "overflow"}
    counts = (usage.prompt_tokens, usage.completion_tokens) if usage else ()
    return {"stop": stop, "text": "".join(pieces), "counts": counts}


def main(model: str) -> None:
    """Load the model, then do each job that comes on stdin."""
    # The library logs to stdout, so the replies need a copy of it that it does not know about.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def say(**message: Any) -> None:
        print(json.dumps(message), file=replies, flush=True)

    doing = "fetch"
    try:
        if (folder := on_disk(model)) is None:
            say(notice=f"Downloading {model} from Hugging Face, once; it may be several GB.")
            folder = _from_hub(model, cached=False)
        doing = "load"
        from mistralrs import Runner, Which

        which: Any = Which.Plain(model_id=str(folder))
        # Each cached prefix holds its whole KV cache, over a gigabyte for a long prompt at 1.7B.
        runner = Runner(which, in_situ_quant="Q8_0", token_source="none", prefix_cache_n=3)
        context = runner.max_sequence_length() or _LARGEST_CONTEXT
        say(context=min(context, _LARGEST_CONTEXT))
        doing = "run"
        for job in map(json.loads, sys.stdin):  # null only asks whether the model is loaded
            say(result=job and generate(runner, job, context, say))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        say(error=f"Could not {doing} the model {model}: {reason}.")


if __name__ == "__main__":
    main(sys.argv[1])
