import pytest

from kon.index.entry import Entry
from kon.index.search import References

RECORDS = {
    "0007-round": "docs/adr/0007-round.md",
    "0008-tax": "docs/adr/0008-tax.md",
    "web/0007-hooks": "packages/web/docs/adr/0007-hooks.md",
    "OPS-ADR-0031-dns": "docs/adr/OPS-ADR-0031-dns.md",
    "caching": "docs/adr/caching.md",
    "0012-routes": "rfcs/0012-routes.md",
    "price-cache": ".kon/design-debate-price-cache.md",
    "retry": ".kon/decide-retry.md",
}


def named(line, source="app/money.py"):
    entries = {
        row: Entry(name, "design" if ".kon" in path else "adr", name, "accepted", None, path)
        for row, (name, path) in enumerate(RECORDS.items())
    }
    rows = {entry.id: row for row, entry in entries.items()}
    return [entries[row].id for row, _ in References(entries, rows).in_line(line, source)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("# See ADR-0007.", ["0007-round"]),
        ("// per adr 7", ["0007-round"]),
        ("@ADR(8)", ["0008-tax"]),
        ("@ADR(value = 8)", ["0008-tax"]),
        ("# ADR No. 7 and ADR\u20138", ["0007-round", "0008-tax"]),
        ("def test_adr_0008_holds():", ["0008-tax"]),
        ("# ADRs 7, 8 and 31", ["0007-round", "0008-tax", "OPS-ADR-0031-dns"]),
        ('"""As in docs/adr/0007-round.md."""', ["0007-round"]),
        ("<!-- ../../packages/web/docs/adr/0007-hooks.md#decision -->", ["web/0007-hooks"]),
        ("# https://example.com/handbook/0008-tax/", ["0008-tax"]),
        ("# https://example.com/adr/caching.html", ["caching"]),
        ("# OPS-ADR-0031", ["OPS-ADR-0031-dns"]),
        ("# RFC 12", ["0012-routes"]),
        ("# Decided in price-cache.", ["price-cache"]),
        ("# .kon/plan-price-cache.md, step 2", ["price-cache"]),
        ("# kon show retry", ["retry"]),
        ("# RFC 7, ADR-12, ADR-70, ADR 7.5, quadr 7", []),
        ("# https://example.org/other/adr/0007-their-own.md", []),
        ('retry(caching, key="price-cache")  # price-cache-2', []),
    ],
)
def test_the_forms_of_a_name(line, expected):
    assert named(line) == expected


def test_a_shared_number_means_the_nearest_package():
    assert named("ADR-7", "packages/web/src/a.ts") == ["web/0007-hooks"]
    assert named("ADR-7", "packages/api/src/a.ts") == ["0007-round"]


def links(project, target):
    found = project.kon("why", target, "--json").json
    return [(each["id"], *each["because"]) for each in found]


def test_why_shows_the_name_nearest_the_line_first(shop, adr):
    adr("docs/adr/0007-round.md", "Round half to even")
    adr("docs/adr/0008-tax.md", "Tax at the end")
    shop.write("app/money.py", "# See ADR-7\na = 1\n\n\nb = 2\nc = 3  # docs/adr/0008-tax.md\n")
    rounding, tax = (
        ("0007-round", "named at app/money.py:1"),
        ("0008-tax", "named at app/money.py:6"),
    )
    assert links(shop, "app/money.py:2") == [rounding, tax]
    assert links(shop, "app/money.py:5") == [tax, rounding]
    assert sorted(links(shop, "app/money.py")) == sorted(links(shop, "app")) == [rounding, tax]


def test_why_reads_the_commit_that_wrote_the_line(shop, adr):
    adr("docs/adr/0007-round.md", "Round half to even")
    shop.write("app/money.py", "a = 1\n")
    shop.commit()
    shop.write("app/money.py", "a = 1\nb = 2\n")
    shop.git("commit", "-qam", "Round as ADR 7 says")
    [(name, reason)] = links(shop, "app/money.py:2")
    assert (name, reason.endswith("which wrote the line")) == ("0007-round", True)
    assert links(shop, "app/money.py:1") == []
