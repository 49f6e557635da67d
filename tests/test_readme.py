import os
import re
import subprocess
from pathlib import Path

from scripted import design
from scripted.server import ScriptedServer

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text()


def example(heading, language="sh"):
    return re.search(rf"(?s)# {heading}\n.*?```{language}\n(.*?)```", README)[1]


def shell(project, commands, env=None):
    return subprocess.run(
        ["sh", "-ec", commands],
        cwd=project.root,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def shows(printed, excerpt):
    """Whether each line of the excerpt was printed, in order. `…` stands for any text."""
    pieces = [" ".join(piece.split()) for piece in re.split(r"[…\n]", excerpt)]
    return re.search(".*?".join(map(re.escape, pieces)), " ".join(printed.split())) is not None


def test_the_rule_fails_the_branch(shop):
    shop.git("branch", "--move", "main")
    done = shell(shop, example("Guard a decision"))
    assert done.returncode == 0, done.stderr

    exit_codes = []
    for step in re.split(r"(?m)^\$ ", example("Guard a decision", "console"))[1:]:
        command, _, excerpt = step.partition("\n")
        done = shell(shop, command)
        assert shows(done.stdout, excerpt), f"{command}\n{done.stdout}{done.stderr}"
        exit_codes.append(done.returncode)
    assert exit_codes == [0, 0, 1]


def test_the_new_design_runs(shop):
    with ScriptedServer(design.reply) as server:
        done = shell(shop, example("A new design") + "kon check", server.env)
    assert done.returncode == 0, done.stderr
    assert "Kon-Debate: cache" in done.stdout
    assert "cites src/checkout.py:10" in done.stdout


def test_the_demo_shows_a_broken_rule_and_ends_in_an_accepted_record(shop, tmp_path):
    scripts = f"{ROOT}/scripts/demo-guard.sh; {ROOT}/scripts/demo.sh"
    with ScriptedServer(design.reply) as server:
        done = shell(shop, scripts, server.env | {"TMPDIR": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    story = (
        "src/refunds.py:4: error: … [rule-broken] … Two seats on anthropic … Decision — accepted"
    )
    assert shows(done.stdout, story), done.stdout


def prose(page):
    """A page without its fenced examples."""
    return re.sub(r"(?ms)^(`{3,}).*?^\1$", "", page.read_text())


def anchors(page):
    """The fragments that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_in_the_manual_lead_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for path, fragment in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / (path or page.name)
            if not target.exists() or (fragment and fragment not in anchors(target)):
                broken.append((page.name, path, fragment))
    assert broken == []


def test_the_readme_lists_every_page():
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in README
    ] == []
