"""kon's operations as MCP tools. None approves, rejects, waives or pins: a person does that.

No tool waits for a model: those run in the background.
The tools are plain functions, which the SDK runs in threads. So the runner can have its own loop.
"""

import inspect
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial, wraps
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from kon import __version__
from kon.api import PROTOCOLS, audit, export, open_repo, turns, verify
from kon.api.check import check_all
from kon.api.drafting import Draft, Motion, shareable
from kon.api.subject import Debate, Subject, Verification, locate
from kon.errors import KonError, UsageError, listening, notify
from kon.index.entry import Filter, Results
from kon.text.strings import MAX_FILE, one_line, size_in_words

# The SDK publishes a tool's return type as its output schema, which clients rely on staying open.
Json = dict[str, Any]
Limit = Annotated[int, Field(ge=0, description="The most to return; 0 is all.")]
Cost = Annotated[float | None, Field(gt=0, description="USD that the models' run may spend.")]

# The fields of Motion that `start` does not offer. Only a person may accept or pause a debate, and
# the rest are fine tuning that would lengthen the description that every agent reads.
_NOT_FOR_AGENTS = (
    "yolo",
    "pause",
    "words",
    "synthesis",
    "independent_judge",
    "carry_forward",
    "time_budget",
    "on_budget",
    "role",
)

_WRITING = ("start", "submit", "verify")
_TOOLS = ("list", "search", "why", "show", "check", "start", "status", "next", "submit", "verify")
_WRITER = threading.Lock()  # an agent submits the turns of a blind wave at once

_options = partial(turns.RunOptions, listener=turns.Listener(notify))

_INSTRUCTIONS = """\
kon has separate roles argue out a design, and commits the argument to the repository. Before you \
change a design, call `why` on the files concerned, and tell the user if you would undo a decision.

To debate, call `start`. With model "manual" you supply the turns: for each seat in `waiting_for`, \
give the prompt from `next` to a fresh subagent, never to yourself, and `submit` its reply \
unedited. When the status is "proposed", give the user the conclusion and the open decisions. Only \
they approve, with `kon approve ID` in a shell."""


class _Tools:
    """Each method is a tool, and its docstring is what the calling model reads."""

    def __init__(self, folder: str) -> None:
        self._repo = partial(open_repo, folder)

    def list(
        self,
        status: Sequence[str] = (),
        kind: Sequence[str] = (),
        since: str = "",
        until: str = "",
        limit: Limit = 50,
        path: Sequence[str] = (),
        attention: bool = False,
    ) -> Json:
        """List the debates and Architecture Decision Records, newest first.

        status: open, proposed, accepted, rejected, superseded, deprecated or unknown.
        kind: design, decide, triad, debate or adr. Dates: 2026-03-02, 2026-03 or 2026.
        path: only those that are kept in these folders, or that concern a file in them.
        attention: only the open, proposed, undone and gapped ones; see `wanted` and `commands`.
        """
        only = Filter(status, kind, since, until, path)
        entries, warnings = audit.overview(self._repo(), only, attention=attention)
        found = [entry.to_json() for entry in entries[: limit or None]]
        return _results(Results(found, len(entries), warnings))

    def search(
        self,
        text: str,
        status: Sequence[str] = (),
        kind: Sequence[str] = (),
        limit: Limit = 20,
        path: Sequence[str] = (),
    ) -> Json:
        """Search debates, plans and ADRs by keywords or a question. Filters are as in list."""
        return _results(audit.search(self._repo(), text, Filter(status, kind, paths=path), limit))

    def why(self, target: str, limit: Limit = 10) -> Json:
        """The decisions behind PATH, PATH:LINE or a folder. Ask before you change a design.

        Each says what was decided, what lost, the risks accepted, and whether it still stands.
        """
        return _results(audit.why(self._repo(), target, limit))

    def show(self, id: str, challenge: str = "", history: bool = False) -> str:
        """A debate or an ADR in full, or the thread of one challenge such as C3, as markdown.

        Any unambiguous part of an ID will do. history adds its commits.
        """
        return export.show(self._repo(), id, challenge, history)["markdown"]

    def check(
        self,
        ids: Sequence[str] = (),
        base: str | None = None,
        allow_open: bool = False,
        require_decided: bool = False,
        require_built: bool = False,
    ) -> Json:
        """Check that challenges are answered and citations are real; all records by default.

        base is a git ref whose records must not have been rewritten. allow_open excuses a last
        round that is not answered yet. require_decided fails a record that is open or proposed.
        It warns of a commitment that is unbuilt or undone, and require_built fails one.
        If a citation could not be verified, citations names it and counts the others.
        """
        checked = check_all(
            self._repo(),
            ids,
            base=base,
            allow_open=allow_open,
            require_decided=require_decided,
            require_built=require_built,
        )
        return {"passed": checked.passed, **checked.to_json()}

    def start(self, max_cost: Cost = None, **motion_fields: Any) -> Json:
        """Start a debate, and return at once. Models run in the background; follow with status.

        It costs three to six answers and commits each turn, so use it for a choice that will
        outlive today's work, and when the user wants it.

        design: a plan is drafted and challenged. Takes deep (two rounds), planner, challenger.
          To have an RFC, a spec or your own plan challenged as it is, give plan (a file of this
          repository) or plan_text. The task then defaults to its title.
        decide: advocates and a ruling. Needs two to four options; takes require (topics that
          every paper covers), judge, both_orders.
        triad: blind studies, then a phased plan. Takes lenses ("NAME: brief") and judge.
        debate: a panel. Needs two to eight seats, or a saved panel; takes rounds, judge, converge
          and, with converge, options.

        A seat is PROVIDER[:MODEL][,label=NAME][,stance=for|against][,role=NAME]. model fills every
        seat not otherwise set; "manual" leaves the turns to next and submit. Seats see committed
        files only, and with paths only those folders. context adds files of this repository, which
        are committed with the record. branch commits on a new branch, kon/ID.
        """
        repo, motion = self._repo(), Motion(**motion_fields)
        context = [shareable(repo, path) for path in motion.context]
        plan = motion.plan and shareable(repo, motion.plan, "the plan")
        drafted = Draft(repo, replace(motion, context=context, plan=plan, yolo=False))
        if earlier := drafted.similar_plan():
            notify(f"There is a plan for much the same task: {earlier.id}.")
        options = _options(calls=False, max_cost=max_cost)
        debate = Debate(drafted.open(options))
        turns.resume(debate.store, options)
        _leave_to_models(debate, max_cost)
        return dict(debate.status())

    def status(self, id: str, wait: Annotated[float, Field(ge=0, le=600)] = 0) -> Json:
        """Where a debate stands, whose turn it is, and the decisions that are left to the user.

        For an accepted debate or ADR, `commitments` says what must be built, and how much is.
        wait is the most seconds to wait first for a background run to end; `running` says if it
        has not. After an `error`, the user can go on with `kon resume ID`.
        """
        subject = locate(self._repo(), id)
        subject.wait(wait)
        return dict(subject.status())

    def next(self, id: str, seat: str | None = None) -> Json:
        """A seat's full prompt, with the form of its answer. Give it to a fresh subagent.

        seat is needed only where several are waiting.
        """
        return dict(turns.next_prompt(locate(self._repo(), id).in_turn, seat))

    def submit(
        self, id: str, text: str, by: str, seat: str | None = None, max_cost: Cost = None
    ) -> Json:
        """Take a seat's turn: validate the markdown, and commit it. by names the model that wrote.

        A refused turn changes nothing, and the error says what to mend. Any turns of models that
        follow run in the background. In a blind wave, collect all the replies before you submit.
        While the debate is `running`, first wait for it with status.
        """
        subject = locate(self._repo(), id)
        if not one_line(by):
            raise UsageError("Say which model wrote the turn, or the record would name the user.")
        if len(text.encode(errors="replace")) > MAX_FILE:
            raise UsageError(f"The turn is over the limit of {size_in_words(MAX_FILE)}.")
        turns.submit(subject.in_turn, text, _options(calls=False), seat, by)
        try:
            _leave_to_models(subject, max_cost)
        except KonError as error:  # as a failure, this would invite the same turn again
            notify(f"The turn is taken, and the models could not go on. {error}")
        return dict(subject.status())

    def verify(
        self,
        id: str | None = None,
        base: str | None = None,
        all: bool = False,
        model: str | None = None,
        max_cost: Cost = None,
    ) -> Json:
        """Have a fresh seat check that the committed code keeps an accepted debate's or ADR's word.

        Call it once you have built a decision and committed the code. It returns at once, and a
        model runs in the background; follow with status. With model "manual", give the prompt from
        next to a fresh subagent, never to the one that built it, and submit its reply. base shows
        the seat the diff from that git ref. all asks about the built commitments too. Mend what
        is missing or differs, or tell the user: only they can waive or pin a commitment.

        Before you open a pull request, give base and no id. That reviews the branch against each
        decision that it touches or comes close to, and lists them under verifications.
        """
        repo, scope = self._repo(), verify.Scope(base, all, model)
        options = _options(background=True, max_cost=max_cost)
        stores, _ = verify.verify(repo, verify.choose(repo, id, scope), scope, options)
        reports = [Verification(store).status() for store in stores]
        return {"verifications": reports} if id is None else dict(reports[0])


def _leave_to_models(subject: Subject, max_cost: float | None) -> None:
    """Run it in a background process, unless it is paused or waits only for people."""
    store = subject.in_turn
    if turns.models_awaited(store) and not turns.paused(store):
        turns.detach(store, _options(max_cost=max_cost))
        store.reload()


def _start_signature() -> inspect.Signature:
    """The arguments of the `start` tool: the fields of `Motion`, and max_cost."""
    parameters = []
    for name, parameter in inspect.signature(Motion).parameters.items():
        if name == "protocol":
            parameters.append(parameter.replace(annotation=Literal[PROTOCOLS]))
        elif name not in _NOT_FOR_AGENTS:
            parameters.append(parameter)
    parameters.append(inspect.signature(_Tools.start).parameters["max_cost"])
    return inspect.Signature(parameters, return_annotation=Json)


def _results(results: Results[Any]) -> Json:
    answer = {"results": results.found, "total": results.total, "warnings": results.warnings}
    if results.near:
        answer["near"] = results.near
    return answer


def _served(tool: Callable[..., Any], writes: bool) -> Callable[..., Any]:
    """Turn kon's errors into ToolError. The SDK hides any other's message from the caller.

    Notices become the answer's `notes`. Tools that write take turns, and always have `notes`.
    """

    @wraps(tool)
    def call(**arguments: Any) -> Any:
        notices: list[str] = []
        try:
            with listening(notices.append), _WRITER if writes else nullcontext():
                answer = tool(**arguments)
        except (KonError, OSError) as error:
            raise ToolError(str(error)) from None
        if (notices or writes) and isinstance(answer, dict):
            answer["notes"] = notices
        return answer

    return call


def build(folder: str) -> MCPServer[Any]:
    """The server for the repository that holds `folder`."""
    server: MCPServer[Any] = MCPServer(
        "kon", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    tools = _Tools(folder)
    for name in _TOOLS:
        writes = name in _WRITING
        tool = _served(getattr(tools, name), writes)
        if name == "start":
            tool.__signature__ = _start_signature()  # type: ignore[attr-defined]
        hints = ToolAnnotations(
            read_only_hint=not writes, destructive_hint=False, open_world_hint=writes
        )
        server.add_tool(tool, description=inspect.getdoc(tool), annotations=hints)
    return server
