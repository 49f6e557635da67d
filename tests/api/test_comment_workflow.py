"""The step of `kon init --github --comment`, run in a shell against a stand-in for `gh`."""

import json
import os
import subprocess
import sys

import yaml

from fixtures.reviewing import tool

WORKFLOW = ".github/workflows/kon.yml"
GH = """
import json, os, subprocess, sys
from pathlib import Path

store, (address, *flags) = Path(os.environ["COMMENTS"]), sys.argv[2:]
comments = json.loads(store.read_text())
if "--jq" in flags:
    assert address == "repos/o/r/issues/7/comments" and "--paginate" in flags
    for page in comments:
        subprocess.run(["jq", flags[-1]], input=json.dumps([page]), text=True, check=True)
    sys.exit()
assert not os.environ["READ_ONLY"], "HTTP 403"
body = Path(flags[flags.index("--field") + 1].removeprefix("body=@")).read_text()
if "POST" in flags:
    comments.append({"id": 9, "user": {"login": "github-actions[bot]"}, "body": body})
else:
    [own] = [each for each in comments if address == f"repos/o/r/issues/comments/{each['id']}"]
    own["body"] = body
store.write_text(json.dumps(comments))
"""


def test_the_summary_is_kept_in_one_comment(shop, tmp_path):
    assert "needs --github" in shop.kon("init", "--comment", code=2).err
    shop.kon("init", "--github", "--requirement", "https://git.example/kon", "--comment")
    subprocess.run([tool("actionlint"), WORKFLOW], cwd=shop.root, check=True)
    workflow = yaml.safe_load(shop.read(WORKFLOW))
    assert workflow["permissions"] == {"contents": "read", "pull-requests": "write"}
    step = workflow["jobs"]["check"]["steps"][-1]
    assert "head.repo.full_name == github.repository" in step["if"] and "${{" not in step["run"]

    tool("jq")
    gh, store = tmp_path / "gh", tmp_path / "comments.json"
    gh.write_text(f"#!{sys.executable}{GH}")
    gh.chmod(0o755)
    others = [
        {"id": 1, "user": {"login": "ann"}, "body": step["env"]["MARK"]},
        {"id": 2, "user": {"login": "github-actions[bot]"}, "body": "Coverage is up."},
    ]
    store.write_text(json.dumps(others))
    env = os.environ | step["env"] | {"BASE": "main", "ISSUES": "repos/o/r/issues", "NUMBER": "7"}
    env |= {"RUNNER_TEMP": str(tmp_path), "COMMENTS": str(store)}
    env["PATH"] = f"{tmp_path}{os.pathsep}{env['PATH']}"

    def push(read_only=""):
        command = ["bash", "-ec", step["run"]]
        subprocess.run(command, cwd=shop.root, env=env | {"READ_ONLY": read_only}, check=True)
        comments = json.loads(store.read_text())
        assert comments[:2] == others
        return [each["body"] for each in comments[2:]]

    shop.commit()
    shop.git("switch", "-qc", "work")
    assert push() == []  # there is nothing to say
    shop.design(turns=0)
    assert push(read_only="yes") == []
    [first] = push()
    assert "**Open**" in first
    shop.kon("reject", "cache", "-m", "Too early.")
    [second] = push()
    assert "Too early." in second
