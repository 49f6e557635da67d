import subprocess
import sys

import pytest

from kon.adr.paths import is_candidate, next_path


@pytest.mark.parametrize(
    "path",
    [
        "doc/adr/0001-queue.md",
        "pkg/docs/ADRs/queue.MD",
        "docs/architecture-decisions/adr007-queue.md",
        "adr-001-queue.md",
        "SHOP-ADR-API-0001-queue.md",
        "DR_0001_queue.md",
        "docs/decisions/0012-email-template.md",
        "docs/decision-records/2022-02-03-queue/README.md",
        "apps/blog/adr/0001-queue.rst",
    ],
)
def test_candidates(path: str) -> None:
    assert is_candidate(path)


@pytest.mark.parametrize(
    "path",
    [
        "README.md",
        "docs/install.md",
        "docs/quadrant/intro.md",
        "docs/adr/README.md",
        "docs/09-decisions/index.md",
        "docs/adr/0000-template.md",
        "docs/adr/adr-template-short.md",
        "docs/adr/templates/0001-short.md",
        "docs/adr/0001-queue.png",
        ".kon/adr/0001-queue.md",
        "_posts/2021-03-14-hello.md",
        "db/migrations/0001-users.md",
        "node_modules/x/adr/0001-queue.md",
    ],
)
def test_not_candidates(path: str) -> None:
    assert not is_candidate(path)


def test_configured_folders() -> None:
    assert is_candidate("docs/why/queue.md", ["./docs/why/"])
    assert not is_candidate("docs/whys/queue.md", ["docs/why"])
    assert not is_candidate(".kon/queue.md", [".kon"])


def test_only_the_reader_loads_a_parser() -> None:
    code = "import sys, kon.adr.paths;print({'markdown_it', 'yaml', 'dateutil'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("existing", "expected"),
    [
        ([], "docs/decisions/0001-cache-prices.md"),
        (["adr/0001-a.md", "adr/0009-b.md", "web/adr/0020-c.md"], "adr/0010-cache-prices.md"),
        (["adr-001-a.md"], "adr-002-cache-prices.md"),
        (["adr/DR_07_a_b.md"], "adr/DR_08_cache_prices.md"),
        (["adr/ADR-9.md", "adr/ADR-10.md"], "adr/ADR-11.md"),
        (["adr/20200101-a.md"], "adr/20260302-cache-prices.md"),
        (["adr/2020-01-01-a/README.md"], "adr/2026-03-02-cache-prices/README.md"),
        (["adr/001-a.md", "adr/old/002-b.md"], "adr/003-cache-prices.md"),
        (["adr/cache-prices.md"], "adr/cache-prices-2.md"),
    ],
)
def test_next_path_follows_the_team(existing: list[str], expected: str) -> None:
    assert next_path(existing, "Cache prices", "2026-03-02") == expected


def test_next_path_prefers_a_configured_folder() -> None:
    assert next_path(["adr/05-a.md"], "B", "2026-03-02", ["why/"]) == "why/0001-b.md"


@pytest.mark.parametrize(
    ("title", "slug"),
    [("Don't ../café", "dont-cafe"), ("価格のデータ", "価格のデータ"), ("?!", "decision")],
)
def test_any_title_gives_a_safe_name(title: str, slug: str) -> None:
    assert next_path([], title, "2026-03-02") == f"docs/decisions/0001-{slug}.md"
