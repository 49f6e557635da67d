"""What looks like evidence is checked, or is said not to be. What only looks like it is prose."""

import pytest

from fixtures.typed import RECORD, RECORD_PATH, SHOP, found
from kon.checks.context import CheckContext, check_record
from kon.record.reader import parse

AT = "`src/prices.py:9`"
TRUE = "def fetch_price(sku: str) -> int:"
MADE_UP = "CACHE[sku] = price"


def state(evidence):
    """What becomes of one citation, in place of a true one."""

    def counts(text):
        context = CheckContext(SHOP)
        check_record(parse(RECORD.replace(AT, text), RECORD_PATH)[0], context)
        tally = context.tally
        return tally.verified, tally.false, len(tally.unverifiable)

    added = [new - old for new, old in zip(counts(evidence), counts("None."), strict=True)]
    names = ("verified", "false", "unverifiable")
    return " ".join(name for name, count in zip(names, added, strict=True) for _ in range(count))


QUOTINGS = [
    *(f'{AT} "{{}}"', f"{AT}: “{{}}”", f"{AT} '{{}}'", f'{AT} says "{{}}".', f"{AT}, `{{}}`"),
    *(f"{AT} reads `{{}}`", 'src/prices.py:9 - "{}"', f'{AT}, which has "{{}}"'),
    *(f"`{{}}` ({AT})", f"`{{}}` at {AT}", f'"{{}}" ({AT})', f"We have `{{}}` in {AT}."),
    *(f"{AT}\n\n```python\n{{}}\n```", f"{AT}:\n```\n{{}}\n```", f"{AT}\n\n> {{}}"),
    f"{AT} reads:\n\n~~~py\n9: {{}}  # here\n    ...\n~~~",
    f"There is no limit: `{{}}` ({AT})",
    f"\n\n- {AT}\n\n  ```\n  {{}}\n  ```",
    f"\n\n```\n{{}}\n```\n\n({AT})",
    "`src/prices.py` line 9: `{}`",
]


@pytest.mark.parametrize("form", QUOTINGS)
def test_a_quote_is_checked_wherever_it_stands(form):
    assert state(form.format(TRUE)) == "verified"
    assert state(form.format(MADE_UP)) == "false"


@pytest.mark.parametrize(
    "evidence",
    [
        *("`lib/cache.py:88`", "cache.py:88", f"`cache.py:88` `{MADE_UP}`", "app/Cart.java:443"),
        *("`main.rs:80`", "`deploy/Dockerfile:3`", "lib/cache.py#L88", "`lib/cache.py`, line 88"),
        *("line 88 of lib/cache.py", "`src/prices.py` (lines 80–90)", "`src/prices.py#L88`"),
        *(f'{AT} "Prices are never cached."', f"`cache.get(sku)` ({AT})"),
        f"{AT}\n\n```\n{TRUE}\n    {MADE_UP}\n```",
        *(f"It logs nothing: `cache.py:88` `{MADE_UP}`", "`cache.py:88` keeps no log"),
    ],
)
def test_made_up_evidence_is_false_and_only_a_warning_on_an_older_turn(evidence):
    assert state(evidence) == "false"
    record = RECORD.replace(AT, evidence)
    assert (found(record), found(record, severity="warning")) == ("", "false-citation")


@pytest.mark.parametrize(
    "evidence",
    [
        *("/usr/lib/python3.12/json/decoder.py:337", "`node_modules/pg/lib/client.js:12`"),
        *("`github.com/lib/pq/conn.go:40`", "`../billing/tax.py:3`", "`bin/deploy:3` `rm -rf`"),
        *(f"`PriceCache` ({AT})", f'"the hot path" ({AT})', f'{AT} ("the hot path")'),
        *(f'{AT} is "far too slow"', f'{AT}, "expire an entry"'),
        *("[conn.go:40](https://example.com/pq)", "https://example.com/v1%2Bb/pkg/a.go#L3"),
        f"Entries will never expire while it runs `{MADE_UP}` at {AT}.",
        f"{AT} sets `{MADE_UP}`",
        *("I0412 09:15:02.114 1 event.go:278] Evicted", "event.go:278] Evicted"),
        *("2024/01/02 12:00:00 pool.go:12: timeout", "level=warn caller=pool/conn.go:40 msg=slow"),
        *("at org.hikari.Pool.get(Pool.java:88)", "The log shows `event.go:278` twice."),
        f"\n\nIt is a request ({AT}).\n\n```\n{MADE_UP}\n```",
    ],
)
def test_what_cannot_be_checked_is_said_not_to_be(evidence):
    assert state(evidence) == "unverifiable"


@pytest.mark.parametrize(
    "evidence",
    [
        *(f"`fetch_price()` ({AT})", f"`prices.fetch_price` in {AT}", "[it](../src/prices.py#L9)"),
        f"{AT}\n\n```\n# Before\n{TRUE}\n# After\n{MADE_UP}\n```",
        *(f"There is no `timeout=5` at {AT}.", f"Add `{MADE_UP}` in {AT}."),
        *(f"Replace {AT} with:\n\n```\n{MADE_UP}\n```", f"Insert after {AT}:\n\n```\nx = 1\n```"),
        *(f"{AT}\n\n```diff\n+ {MADE_UP}\n```", f"{AT}\n\n```\n$ pytest\n1 failed\n```"),
        *(f'{AT}; "expire an entry", says step 2', f"{AT} is the planner's own 'fast' path"),
    ],
)
def test_a_name_or_a_proposal_is_no_quote(evidence):
    assert state(evidence) == "verified"


def test_a_quote_belongs_to_one_citation():
    other = "`src/checkout.py:10` `cents += fetch_price(sku)`"
    assert state(f"{other} ({AT})") == "verified verified"
    assert state(f"{AT}, `src/checkout.py:10`") == "verified verified"
    assert state(f"{AT} says `{TRUE}` (`src/checkout.py:10`)") == "verified verified"


@pytest.mark.parametrize(
    "text",
    [
        *("api.example.com:443", "`db.internal:5432`", "docs.rs:443", "get.example.sh:8443"),
        *("`ghcr.io/acme/shop:2`", "bitnami/redis:7", "Node.js:20", "`postgres:16` `psql -l`"),
        *("svc.cluster.local:6443", "2024-01-02T10:30:00", "10:30–11:00", "v1.2:3", "John 3:16"),
        *("`app.main:8000`", "com.acme:core:2", "git@example.com:2222", "`tcp/example.com:443`"),
        *("https://example.com/a/b.py#L3", "line 3 of the table", "`pytest tests/a.py:3`"),
    ],
)
def test_addresses_versions_and_times_are_prose(text):
    assert state(text) == ""
