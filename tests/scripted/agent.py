"""An ACP agent process, built on the official SDK, that plays a script.

    agent = ScriptedAgent(tmp_path, replies=["first", "second"], delay=0.1)
    Access(agents={"fake": agent.command})  # or `agents: {fake: [...]}` in the user's config
    agent.events("prompt")[0]["text"]

`command` is `python agent.py SCRIPT.json`. The script's keys, all optional:

    replies      one for each prompt that a process gets; the last repeats. "{turn}" is its number
    commentary   a message of its own before each reply; only if bare
    warning      its adapter's: a notice if the client takes those, and else text; only if bare
    aside        text with no message ID, as an adapter's own words have; only if bare
    error        a service's error after the reply, sent as `adapter` sends one; only if bare
    adapter      "codex" or "claude": send what codex-acp 2.14 or claude-agent-acp 0.117 was seen to
    delay        seconds before each reply
    crash_at     exit with code 1 on this prompt (the first is 1; 0 is at start-up)
    stderr       what it writes to stderr at start-up
    logged_out   refuse to open a session
    stop         the stop reason, "end_turn" by default
    usage        the usage to report as a turn ends, in the protocol's own keys; only if bare
    call_usages  the same for each model call, sent as updates if the client asks; only if bare
    permissions  [{"kind": "edit", "path": "a.py"}, ...] to ask for on its first prompt, after some
                 commentary. A path is relative to its folder
    child        start a process that outlives it: "group", or "session" to leave the group too
    models, efforts, modes   the values that it offers; it starts on the first
    listed_models  models that it offers as Gemini CLI does, by `session/set_model`; only if bare
    bare         speak the protocol without the SDK, whose import costs 0.7 s of CPU a process.
                 For timing and for large panels; honours replies, delay, crash_at, stderr
                 and logged_out
    log          a file that gets a JSON line for each event; every event has `pid` and `time`

Events: start (env), child (child), prompt (text, cwd, files), permission (kind, outcome),
option (id, value), mode (id), model (id), cancel.
"""

import gc
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class ScriptedAgent:
    """Writes a script into `folder`, and reads back what its processes logged."""

    def __init__(self, folder: Path, name: str = "agent", **script: Any) -> None:
        self._log = folder / f"{name}.log"
        path = folder / f"{name}.json"
        path.write_text(json.dumps({"log": str(self._log), **script}))
        self.command = [sys.executable, __file__, str(path)]

    def events(self, kind: str) -> list[Json]:
        lines = self._log.read_text().split("\n")[:-1] if self._log.exists() else []
        return [event for event in map(json.loads, lines) if event["event"] == kind]


class _Script:
    def __init__(self, path: str) -> None:
        self.get = json.loads(Path(path).read_text()).get
        self.turn = 0

    def log(self, event: str, **fields: Any) -> None:
        if self.get("log"):
            entry = {"event": event, "pid": os.getpid(), "time": time.time(), **fields}
            with Path(self.get("log")).open("a") as file:
                file.write(json.dumps(entry) + "\n")

    def crash_if_due(self) -> None:
        if self.get("crash_at") == self.turn:
            os._exit(1)

    def reply_to(self, text: str) -> str:
        self.turn += 1
        cwd = Path.cwd()
        files = sorted(
            path.relative_to(cwd).as_posix() for path in cwd.rglob("*") if path.is_file()
        )
        self.log("prompt", text=text, cwd=str(cwd), files=files)
        self.crash_if_due()
        replies = self.get("replies", ["Reply {turn}."])
        return replies[min(self.turn, len(replies)) - 1].replace("{turn}", str(self.turn))


def _chunk(text: str, message: str | None = None) -> Json:
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    return chunk | ({"messageId": message} if message else {})


def _status(state: str) -> Json:
    meta = {"codex": {"threadStatus": {"type": state}}}
    return {"sessionUpdate": "session_info_update", "_meta": meta}


def _updates(script: _Script, reply: str, offer: Json) -> Iterator[Json]:
    """What a bare agent sends in one turn. `offer` is what the client has said that it takes."""
    is_codex = script.get("adapter") == "codex"
    if warning := script.get("warning"):
        notice = {"sessionUpdate": "notice", "severity": "warning", "title": warning}
        yield notice if "notices" in offer else _chunk(f"Warning: {warning}\n\n")
    if is_codex:
        yield _status("active")
    if commentary := script.get("commentary"):
        yield _chunk(commentary, f"before-{script.turn}")
    if aside := script.get("aside"):
        yield _chunk(f"{aside}\n\n")
    for half in filter(None, (reply[: len(reply) // 2], reply[len(reply) // 2 :])):
        yield _chunk(half, f"reply-{script.turn}")
    if is_codex:
        yield _status("systemError" if script.get("error") else "idle")
    if error := script.get("error"):
        yield _chunk(f"{error}\n\n", None if is_codex else "error")
    for usage in script.get("call_usages", []) if "tokenUsage" in offer else []:
        yield {"sessionUpdate": "token_usage", "usage": usage}


def _serve_bare(script: _Script) -> None:
    def send(**message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    results = {
        "initialize": {"protocolVersion": 1},
        "session/new": {"sessionId": "s"},
        "session/set_model": {},
        "session/prompt": {"stopReason": "end_turn"},
    }
    if models := script.get("listed_models"):
        available = [{"modelId": model, "name": model.title()} for model in models]
        results["session/new"]["models"] = {"availableModels": available}
    results["session/prompt"]["usage"] = script.get("usage")
    for message in map(json.loads, sys.stdin):
        if message["method"] == "initialize":
            offer = message["params"]["clientCapabilities"].get("session", {})
        if message["method"] == "session/set_model":
            script.log("model", id=message["params"]["modelId"])
        if message["method"] == "session/prompt":
            reply = script.reply_to(message["params"]["prompt"][0]["text"])
            time.sleep(script.get("delay", 0))
            for update in _updates(script, reply, offer):
                send(method="session/update", params={"sessionId": "s", "update": update})
            if script.get("error") and script.get("adapter") == "claude":
                error = {"code": -32603, "message": f"Internal error: {script.get('error')}"}
                send(id=message["id"], error=error)
                continue
        if message["method"] == "session/new" and script.get("logged_out"):
            send(id=message["id"], error={"code": -32000, "message": "Authentication required"})
        elif "id" in message:
            send(id=message["id"], result=results[message["method"]])


def _serve(script: _Script) -> None:
    import asyncio

    import acp
    from acp import schema

    def select(category: str, values: list[str]) -> Json:
        options = [{"value": value, "name": value.title()} for value in values]
        names = {"id": f"{category}-id", "name": category, "category": category}
        return {"type": "select", "currentValue": values[0], "options": options, **names}

    offered = {"model": script.get("models"), "thought_level": script.get("efforts")}
    options = [select(category, values) for category, values in offered.items() if values]

    class Agent:
        def on_connect(self, client: Any) -> None:
            self.client = client

        async def initialize(self, protocol_version: int, **_: Any) -> Any:
            return acp.InitializeResponse(protocol_version=protocol_version)

        async def new_session(self, **_: Any) -> Any:
            if script.get("logged_out"):
                raise acp.RequestError.auth_required()
            opened: Json = {"sessionId": "s", "configOptions": options}
            if modes := script.get("modes"):
                available = [{"id": mode, "name": mode} for mode in modes]
                opened["modes"] = {"currentModeId": modes[0], "availableModes": available}
            return acp.NewSessionResponse.model_validate(opened)

        async def set_config_option(self, config_id: str, value: str, **_: Any) -> Any:
            script.log("option", id=config_id, value=value)
            return acp.SetSessionConfigOptionResponse.model_validate({"configOptions": options})

        async def set_session_mode(self, mode_id: str, **_: Any) -> None:
            script.log("mode", id=mode_id)

        async def cancel(self, **_: Any) -> None:
            script.log("cancel")

        async def prompt(self, prompt: list[Any], **_: Any) -> Any:
            reply = script.reply_to(prompt[0].text)
            for number, wish in enumerate(
                script.get("permissions", ()) if script.turn == 1 else ()
            ):
                await self.say("Let me have a look.")
                await self.use_tool(f"t{number}", wish)
            await asyncio.sleep(script.get("delay", 0))
            await self.say(reply[: len(reply) // 2])
            await self.say(reply[len(reply) // 2 :])
            return acp.PromptResponse(stop_reason=script.get("stop", "end_turn"))

        async def say(self, text: str) -> None:
            update = schema.AgentMessageChunk.model_validate(_chunk(text))
            await self.client.session_update(session_id="s", update=update)

        async def use_tool(self, call: str, wish: Json) -> None:
            where = [{"path": str(Path.cwd() / wish["path"])}] if "path" in wish else []
            start = {
                "toolCallId": call,
                "title": "A tool",
                "kind": wish["kind"],
                "locations": where,
            }
            update = schema.ToolCallStart.model_validate({"sessionUpdate": "tool_call", **start})
            await self.client.session_update(session_id="s", update=update)
            kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
            answer = await self.client.request_permission(
                session_id="s",
                tool_call=schema.ToolCallUpdate(tool_call_id=call),
                options=[schema.PermissionOption(option_id=k, name=k, kind=k) for k in kinds],
            )
            script.log("permission", kind=wish["kind"], outcome=answer.outcome.option_id)

    asyncio.run(acp.run_agent(Agent()))


def main(path: str) -> None:
    gc.disable()  # a fifth of the SDK's import
    script = _Script(path)
    script.log("start", env=dict(os.environ))
    print(script.get("stderr", ""), end="", file=sys.stderr, flush=True)
    if script.get("child"):
        import subprocess

        sleeper = [sys.executable, "-c", "import time; time.sleep(60)"]
        child = subprocess.Popen(sleeper, start_new_session=script.get("child") == "session")
        script.log("child", child=child.pid)
    script.crash_if_due()
    (_serve_bare if script.get("bare") else _serve)(script)


if __name__ == "__main__":
    main(sys.argv[1])
    gc.freeze()
