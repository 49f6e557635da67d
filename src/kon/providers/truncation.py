"""Noticing a server that cuts a long prompt and answers anyway, as Ollama does by default."""

import re
from collections.abc import Sequence

from kon.providers.base import Reply
from kon.providers.endpoint import Endpoint, Json

_WORD = re.compile(r"[^\W_]+")
_FEWEST_KEPT = 1024  # half of the smallest context in use; a lower count means something else
_SMALLEST_USUAL_CONTEXT = 4096

ADVICE = (
    "Raise the server's context: for Ollama, restart it with OLLAMA_CONTEXT_LENGTH=32768 or more."
)


def was_truncated(messages: Sequence[Json], reply: Reply) -> bool:
    """Whether the server counted fewer tokens than were sent. A word is one token at least."""
    if reply.tokens_in is None or reply.tokens_in < _FEWEST_KEPT:
        return False
    words = sum(len(_WORD.findall(message["content"])) for message in messages)
    return reply.tokens_in < words


async def real_context(endpoint: Endpoint, root_url: str, model: str, tokens_read: int) -> int:
    """The context of a server that has cut a prompt. Ollama lists it for each loaded model."""
    loaded = await endpoint.probe(f"{root_url}/api/ps")
    for entry in loaded.get("models") or ():
        if entry.get("name") in (model, f"{model}:latest") and entry.get("context_length"):
            return int(entry["context_length"])
    return max(tokens_read, _SMALLEST_USUAL_CONTEXT)
