"""Putting each case to a model that kon can call."""

import asyncio
from collections.abc import Iterator

from evals import reviews
from evals.cases import KON, ONE_LINE, Case
from evals.reviews import Review
from evals.staging import one_line_prompt, staged
from kon import protocols
from kon.errors import ModelError
from kon.forms.accept import as_markdown, extract_json, finished
from kon.providers.base import Access, Message, Request
from kon.runner.asking import Asker
from kon.runner.cost import Meter
from kon.runner.loop import prompts_for
from kon.runner.options import RunOptions
from kon.runner.pool import BackendPool
from kon.storage.debate import DebateStore
from kon.storage.sources import GitSources

_SMALL_CONTEXT = 16_500  # tokens; such a model rambles until it is stopped


def ask_each(chosen: list[Case], model: str, access: Access) -> Iterator[dict[str, Review]]:
    """Yield each case's reviews, by arm."""
    with asyncio.Runner() as runner:
        for case in chosen:
            with staged(case, model) as debate:
                yield {arm: runner.run(_review(case, arm, debate, access)) for arm in _ASKERS}


async def _review(case: Case, arm: str, debate: DebateStore, access: Access) -> Review:
    pool = BackendPool(access)  # a new one, since an agent remembers its conversation
    try:
        return await _ASKERS[arm](case, debate, pool)
    except ModelError as error:
        return Review("", refused=str(error))
    finally:
        await pool.close()


async def _in_its_seat(case: Case, debate: DebateStore, pool: BackendPool) -> Review:
    record, (ask,) = debate.record, protocols.waiting(debate.record)
    with GitSources(debate.repo) as sources:
        prompts = prompts_for(debate, sources, debate.repo.last_code_commit())
        turn = await Asker(debate, prompts, pool, Meter(None), RunOptions()).obtain(ask)
    (saved,) = debate.spool.replies()
    first, schema = saved.attempts[0].text, saved.schema
    try:
        if schema and (data := extract_json(first, schema)):
            first = as_markdown(record, ask, finished(data, schema))
    except ValueError:
        first = ""
    review = reviews.of_turn(turn)
    review.count_citations(first, debate)
    review.reasks = turn.reasks
    review.tokens_in, review.tokens_out = turn.tokens_in, turn.tokens_out
    return review


async def _from_one_line(case: Case, debate: DebateStore, pool: BackendPool) -> Review:
    (ask,) = protocols.waiting(debate.record)
    backend = await pool.get(ask.seat)
    is_small = (await backend.traits()).context <= _SMALL_CONTEXT
    message = Message("user", (one_line_prompt(case),))
    reply = await backend.ask(Request("", [message], max_tokens=1_200 if is_small else 16_000))
    review = reviews.of_free_reply(case, reply.text)
    review.count_citations(reply.text, debate)
    review.tokens_in, review.tokens_out = reply.tokens_in or 0, reply.tokens_out or 0
    return review


_ASKERS = {KON: _in_its_seat, ONE_LINE: _from_one_line}
