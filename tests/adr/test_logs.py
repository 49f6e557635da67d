import time

import pytest

from kon.adr.paths import next_path
from kon.adr.reader import LOG_LIMIT, read_log
from kon.adr.supersession import link
from kon.errors import KonError

LOG = """# Decisions

Status vocabulary: Proposed | Accepted | Superseded by D-NNN.

```md
### D-000 In a template
```

### D-001 Keep orders in SQLite
**Decided:** 2025-02-01
**Status:** Superseded by D-003

**Context.** We had to pick.

**Decision.** Keep them in `src/orders.py`.
**Rationale.** It is small.

---

### D-002 Send mails by queue
- **Date**: 2025-02-02
- **Options**:
  - Cron
- **Decision**: Queue them.
- **Status**: Proposed

#### D-002: a correction

### D-003 · 2025-02-03 · Accepted · Keep orders in Postgres

SQLite locks.

## Open questions

Status: rejected
"""


def read(text, path="DECISIONS.md", folders=()):
    return link(adr for adr, _ in read_log(path, text, folders))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_entry_is_a_record(line_end):
    found = read("\ufeff" + LOG.replace("\n", line_end))
    assert [(adr.path, adr.title, adr.status, adr.date, adr.decision) for adr in found] == [
        (
            "DECISIONS.md#D-001",
            "Keep orders in SQLite",
            "superseded",
            "2025-02-01",
            "Keep them in `src/orders.py`.",
        ),
        ("DECISIONS.md#D-002", "Send mails by queue", "proposed", "2025-02-02", "Queue them."),
        (
            "DECISIONS.md#D-003",
            "Keep orders in Postgres",
            "accepted",
            "2025-02-03",
            "SQLite locks.",
        ),
    ]
    assert found[0].successors == ("DECISIONS.md#D-003",)
    assert (found[0].mentions, found[1].alternatives) == (("src/orders.py",), ("Cron",))


@pytest.mark.parametrize(
    ("text", "anchors", "date"),
    [
        ("## Phase 1\n### ADR 1: Use S3\nx\n## Phase 2\n### ADR 2: Use Go\ny", "ADR-1 ADR-2", None),
        ("## [PAY-7] Use S3\nx\n## [PAY-8] Use Go\ny", "PAY-7 PAY-8", None),
        ("## RX-1 (2025-03-04)\nUse S3\n## 2025-03-05 - RX-2\nUse Go", "RX-1 RX-2", "2025-03-04"),
        ("## D1. Use S3\n### Context\nx\n## D1. Use Go\ny", "D1 D1-2", None),
        ("## 1. Use S3\nx\n## 2. Use Go\ny\n## Notes\nz", "1-use-s3 2-use-go", None),
        ("## Use S3\nDecision: x\n## Use Go\n### Decision\ny\n## Notes\nz", "use-s3 use-go", None),
        (
            "## 2025-03-04 — Use S3\nx\n## Use Go (2025-03-05)\ny",
            "2025-03-04-use-s3 2025-03-05-use-go",
            "2025-03-04",
        ),
        (
            "## 2025-03-04\n### Use S3\nx\n### Use Go\ny",
            "2025-03-04-use-s3 2025-03-04-use-go",
            "2025-03-04",
        ),
        (
            "|ID|Date|Decision|\n|--|--|--|\n| D-1 | 2025-03-04 | Use S3 |\n| D-2 | | Use Go |",
            "D-1 D-2",
            "2025-03-04",
        ),
        (
            "- 2025-03-04: Use S3. It is\n  cheap.\n- **D-2** Use Go\n- A note",
            "2025-03-04-use-s3 D-2",
            "2025-03-04",
        ),
    ],
)
def test_the_layouts_of_a_log(text, anchors, date):
    found = read(f"# Decision log\n\n{text}\n", "docs/decision-log.md")
    assert [adr.title for adr in found] == ["Use S3", "Use Go"]
    assert " ".join(adr.path.partition("#")[2] for adr in found) == anchors
    assert found[0].date == date


@pytest.mark.parametrize("said", ["Supersedes D1.", "**Supersedes:** [D1](#d1-use-s3)"])
def test_a_later_entry_supersedes_an_earlier_one(said):
    older, newer = read(f"## D1 Use S3\nx\n## D2 Use disks\n{said}\n")
    assert (older.status, older.successors) == ("superseded", (newer.path,))


@pytest.mark.parametrize(
    "text",
    [
        "# Record decisions\n## Context\nx\n## Decision\n### 1. Write them\n### 2. Keep them\n",
        "# Decisions\n## [ADR-1: Queue](adr/0001-queue.md)\n- [ADR-2](adr/0002-a.md) Cache\n",
        "# Decisions\n| ID | Decision |\n|--|--|\n| [1](adr/0001-queue.md) | Queue |\n",
        "# Decisions\n## How we decide\nBy talking.\n## S3 and EC2\nSee the wiki.\n",
        "# Decisions\n## ADR-000: Title\nStatus: proposed | accepted | rejected\n",
    ],
)
def test_one_adr_an_index_and_a_template_are_no_logs(text):
    assert read(text) == []


def test_a_log_is_known_by_its_name_or_the_config():
    for path in ("notes/why.md", "docs/adr/0005-design-decisions.md", "vendor/x/DECISIONS.md"):
        assert read(LOG, path) == []
    assert len(read(LOG, "notes/why.md", ["notes/why.md"])) == 3


def test_a_new_adr_joins_neither_a_log_nor_openspec():
    existing = ["DECISIONS.md#D-001", "openspec/changes/a/design.md"]
    path = next_path(existing, "Cache", "2025-01-01", ["openspec/changes", "notes/why.md"])
    assert path == "docs/decisions/0001-cache.md"


def test_a_long_log_is_read_whole_and_one_past_the_limit_is_refused():
    start = time.process_time()
    assert len(read("".join(f"## D-{n} Use {n}\n{'word ' * 40}\n" for n in range(1000)))) == 1000
    assert time.process_time() - start < 10
    with pytest.raises(KonError, match="2 MB"):
        read("x" * (LOG_LIMIT + 1))


def test_plain_headings_that_are_worded_as_choices_are_entries():
    found = read("# Decisions\n## Use yarn\nIt is fast.\n## No ORM\nSQL.\n## Logging\nAs JSON.\n")
    assert [(adr.title, adr.decision) for adr in found] == [
        ("Use yarn", "It is fast."),
        ("No ORM", "SQL."),
        ("Logging", "As JSON."),
    ]


TOPICS = "## Database\nPostgres, for transactions.\n## Queue\nSQS.\n"


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        (TOPICS, "Database, Queue"),
        (f"## Use Go\nx\n{TOPICS}", "Use Go, Database, Queue"),
        (f"## Logs\nStatus: accepted\n{TOPICS}", "Logs, Database, Queue"),
        (f"## D-1 Logs\nx\n{TOPICS}", "Logs, Database, Queue"),
        ("## Backend\n### Database\nx\n### Queue\ny\n## Web\n### CSS\nz", "Database, Queue, CSS"),
        ("## Database\n### Why\nx\n## Queue\n### Why\ny", "Database, Queue"),
        (
            "## 1. A\nx\n## 2. B\nx\n## 3. C\nx\n## Queue\nWe use SQS.\n## Notes\nz",
            "A, B, C, Queue",
        ),
        ("- D-1 Logs\n- D-2 Mail\n## Use Go\nx\n## Use S3\ny", "Logs, Mail, Use Go, Use S3"),
        ("## Index\n- D-1 Logging\n- D-2 Mail\n## D-1 Logs\nx", "Mail, Logs"),
    ],
)
def test_no_entry_vanishes_for_the_layout_of_another(text, titles):
    assert ", ".join(adr.title for adr in read(f"# Decisions\n{text}")) == titles


@pytest.mark.parametrize(
    "text",
    [
        "## Parts of an ADR\n### Context\nSay why.\n### Decision\nSay what.\n",
        "## 1. Create\nCopy an ADR.\n## 2. Review\nAsk for one.\n",
        "## Naming\nEach ADR has a number.\n## Use the template\nx\n## Why ADRs\ny\n",
    ],
)
def test_a_guide_is_no_log(text):
    assert read(f"---\ntitle: Guide\n---\n{text}", "docs/writing-adrs.mdx") == []
