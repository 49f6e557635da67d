"""A debate's way through a pull request, and through other people's tools."""

import subprocess

import yaml

from fixtures.reviewing import PLAN, RECORD, ROOT, answer, clone, decide, panel, tool, triad


def run(project, name, *args):
    done = subprocess.run([tool(name), *args], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_from_a_branch_to_a_shallow_clone_of_its_squash(shop):
    remote = clone(shop, "remote.git", "--bare")
    author = clone(remote, "author")
    author.git("switch", "-qc", "work")
    author.write("src/draft.py", "LIMIT = 10_000\n")
    author.commit()  # what the citations are pinned to, and what the squash loses
    author.design()
    author.git("push", "-qu", "origin", "work")

    reviewer = clone(remote, "reviewer", "--branch=work")
    reviewer.kon("challenge", "cache", "Why 10,000?", "--evidence", "src/draft.py:1", "--by", "Ann")
    assert reviewer.errors("--base", "origin/main") == ["unanswered-challenge"]
    reviewer.git("push", "-q")

    author.git("pull", "-q")
    answer(author, "C4")
    author.kon("approve", "cache")
    author.git("rm", "-q", "src/draft.py")
    author.write("src/prices.py", "CACHE = {}\n")
    author.write("src/checkout.py", "")
    author.commit("Build it")
    author.kon("check", "--base", "origin/main", "--require-decided")
    questions = [("diff", "cache"), ("status", "cache", "--json")]
    before = [author.kon(*args).out for args in questions]
    assert author.kon("check", "--json").json == {"findings": []}
    trailers = author.kon("summary", "--base", "origin/main", "--json").json["trailers"]
    author.git("switch", "-q", "main")
    author.git("merge", "--squash", "work")
    author.commit("Cache prices\n\n" + "\n".join(trailers))
    author.git("push", "-q", "origin", "main", ":work")

    ci = clone(remote, "ci", "--depth=1")
    assert ci.subjects() == ["Cache prices"]
    assert [ci.kon(*args).out for args in questions] == before
    checked = ci.kon("check", "--json").json
    assert checked["findings"] == []
    assert "src/draft.py:1" in [each["citation"] for each in checked["citations"]["unverifiable"]]
    assert ci.status("cache")["status"] == "accepted"
    assert "C4 accepted: Why 10,000?" in before[0]


def test_formatters_change_no_finding(debated):
    for protocol in (decide, triad, panel):
        protocol(debated)
    debated.git("branch", "early")
    debated.kon("challenge", "cache", "Use _this_. And:\n\n+ a\n+ b  \nc\n\n***\n\n1) x\n1) y")
    answer(debated, "C4", text="* __Stale__ prices, at 5 * 3\n\n| a | b |\n|:-|-:|\n| 1 | 2 |")
    debated.edit(RECORD, "keeps every SKU", "holds every SKU")
    debated.edit(PLAN, "60 seconds", "30 seconds")
    debated.kon("amend", "cache", "-m", "Typo")
    for name in ("cache", "where", "new", "panel"):
        debated.kon("approve", name)
    run(debated, "markdownlint-cli2", ".kon/*.md")

    def findings(*flags):
        found = debated.kon("check", "--require-decided", "--json", *flags).json["findings"]
        return [(each["rule"], each["message"]) for each in found]

    before = findings()
    for command in (
        ("prettier", "--write", "--prose-wrap=always", ".kon"),
        ("mdformat", ".kon"),
        ("mdformat", "--wrap=50", "--number", ".kon"),
    ):
        run(debated, *command)
        assert findings("cache", "where", "new", "panel", "--base", "main") == before
    assert findings("cache", "--base", "early") == before
    assert debated.git("diff")
    debated.kon("amend", "cache", "-m", "Nothing", code=2)
    debated.kon("challenge", "cache", "It can still go on.")
    answer(debated, "C5", "Approaches")
    assert debated.errors("--base", "early") == []


def test_the_workflow_is_sound(shop):
    shop.kon("init", "--github", "--requirement", "https://git.example/kon")
    run(shop, "actionlint")
    text = shop.read(".github/workflows/kon.yml")
    workflow = yaml.safe_load(text)
    assert workflow["permissions"] == {"contents": "read"}
    assert "secrets." not in text and "__KON" not in text
    scripts = [step["run"] for step in workflow["jobs"]["check"]["steps"] if "run" in step]
    assert not any("${{" in script for script in scripts)
    shop.git("switch", "-qc", "work")
    shop.design(turns=0)
    script = "BASE=main GITHUB_STEP_SUMMARY=page.md\n" + "\n".join(scripts[1:])
    run(shop, "bash", "-ec", script)
    assert "Kon-Debate: cache" in shop.read("page.md")


def test_the_hook_lets_kon_commit_and_stops_a_bad_edit(debated):
    manifest = ROOT / ".pre-commit-hooks.yaml"
    run(debated, "pre-commit", "validate-manifest", str(manifest))
    # The kon under test stands in for the one that pre-commit would install.
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load(manifest.read_text())]
    debated.write(
        ".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": "local", "hooks": hooks}]})
    )
    debated.commit()
    run(debated, "pre-commit", "install")
    debated.kon("challenge", "cache", "Why?")
    assert not debated.git("status", "--short")
    head = debated.git("rev-parse", "HEAD")
    debated.edit(PLAN, "60 seconds", "6 seconds")
    debated.git("commit", "-qam", "Tidy", check=False)
    assert debated.git("rev-parse", "HEAD") == head
    debated.kon("amend", "cache", "-m", "Shorter")
    assert not debated.git("status", "--short")
