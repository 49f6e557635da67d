"""Small functions on plain text: decoding, cleaning and shortening it, and telling a path in it."""

import re
from collections.abc import Sequence

MAX_FILE = 5_000_000
MAX_FRONT_MATTER = 64_000
MAX_TASK = 200_000
MAX_SEATS = 8
REDACTED = "[redacted]"  # what stands in place of a secret

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
# Controls, and the bidirectional overrides that make a line read as something that it is not.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
_NO_WIDTH = r"[\u200b\u200e\u200f\u2060\ufeff]"
_ODD_SPACE = r"[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]"


def decode(data: bytes, *, source: bool = False) -> str:
    """The text of any file: UTF-8, UTF-16 or -32 with a BOM, or Windows-1252.

    Its line ends become `\\n`, and anything else raises ValueError with the cause. A `source` file
    is never refused, and keeps its line ends, since its lines are cited by number.
    """
    text, encoding = data.decode("utf-8-sig", "replace"), None
    if "\ufffd" in text:  # only then, since the library takes longer to load than a query does
        from bs4 import UnicodeDammit

        # Latin-1 fits any bytes, so no installed detector is asked, and every machine reads alike.
        read = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
        text, encoding = read.unicode_markup or "", read.original_encoding
    if source:
        return text
    if "\0" in text:
        raise ValueError("it holds binary data, or UTF-16 with no BOM; save it as UTF-8")
    if encoding == "latin-1":
        raise ValueError("it is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return newlines(text.lstrip("\ufeff"))


def newlines(text: str) -> str:
    """Turn Windows and old Mac line ends into Unix ones."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def plain_spaces(text: str) -> str:
    """Replace a word processor's special spaces, which would break a heading or a table row."""
    text = re.sub(_ESCAPE_SEQUENCE, "", text)  # it may have been saved from a terminal
    if text.isascii():
        return text
    text = re.sub(_NO_WIDTH, "", text)
    text = re.sub(f"(?m)^{_ODD_SPACE}{{4,}}", "   ", text)  # four would make the line code
    return re.sub(_ODD_SPACE, " ", text)


def printable(text: str) -> str:
    """The text without escape sequences and control characters. Tabs and line ends stay."""
    if text.replace("\n", "").isprintable():  # nearly always, and much quicker to tell
        return text
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL}", "", newlines(text))


def tidy(text: str) -> str:
    """Printable text with no trailing spaces, and no blank lines around it."""
    return "\n".join(line.rstrip() for line in printable(text).split("\n")).strip("\n")


def one_line(text: str) -> str:
    """Printable text on one line, with single spaces."""
    return " ".join(printable(text).split())


def shorten(text: str, width: int) -> str:
    """One line of at most `width` characters, cut at a space where there is one."""
    line = one_line(text)
    if len(line) <= width:
        return line
    cut = line[: width - 1]
    if " " in cut[width // 2 :]:
        cut = cut.rpartition(" ")[0]
    return cut.rstrip(",;: ") + "…"


def shorten_with_code(text: str, width: int) -> str:
    """Like `shorten`, but close a code span that the cut falls in."""
    short = shorten(text, width)
    if short.count("`") % 2 == 1 and text.count("`") % 2 == 0:
        return f"{short}`"
    return short


def code_span(text: str) -> str:
    """Write text as one code span, whatever backticks it holds."""
    line = one_line(text)
    ticks = more_ticks(line)
    pad = " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def more_ticks(text: str) -> str:
    """More backticks than the text has in a row."""
    return max(re.findall("`+", text), default="") + "`"


def task_title(task: str) -> str:
    """A task's first sentence. If that is too long for a title, it is cut, and ends in `…`."""
    first_sentence = re.split(r"\n|(?<=[^\s.]{3}[.?!])\s", task)[0]
    return shorten(first_sentence.lstrip("# "), 100).rstrip(".")


def quoted(text: str, marks: str = "“”") -> str:
    """The text between two marks, unless one would stand next to a quote mark of its own."""
    return text if re.search('^["“]|["”]$', text) else text.join(marks)


def plural(count: int, noun: str) -> str:
    """A count with its noun: `1 round`, `2 rounds`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def first_few(items: Sequence[str], most: int) -> list[str]:
    """The first items, and then `and 3 more` if any are left out."""
    if len(items) <= most:
        return list(items)
    return [*items[:most], f"and {len(items) - most} more"]


def count_verdicts(counts: dict[str, int]) -> str:
    """Such as "4/5 accepted, 1 deferred"."""
    others = (f"{count} {verdict}" for verdict, count in counts.items() if verdict != "accepted")
    return ", ".join([f"{counts.get('accepted', 0)}/{sum(counts.values())} accepted", *others])


def size_in_words(limit: int) -> str:
    """A number of bytes as a message gives it, such as `5 MB`."""
    return f"{limit // 10**6} MB" if limit >= 10**6 else f"{limit // 1000} KB"


# Telling a file's name from an address or a version, by its spelling alone.

_ENDINGS = frozenset(
    """
    py pyi pyx ipynb js jsx mjs cjs ts tsx mts cts vue svelte astro html htm css scss sass less
    c h cc cpp cxx hh hpp cu m mm cs fs vb go rs zig nim java kt kts scala groovy gradle clj cljs
    swift dart rb rake erb haml php pl pm lua r jl hs elm ml mli ex exs erl hrl el lisp scm sol asm
    f90 sh bash zsh fish ps1 bat cmd sql graphql gql proto thrift prisma tf tfvars hcl nix bzl bazel
    cmake mk json jsonc jsonl yaml yml toml ini cfg conf properties xml csproj plist lock csv tsv
    md mdx rst adoc txt tex j2 jinja tmpl tpl hbs twig cshtml razor feature
    """.split()  # noqa: SIM905
)
_NAMES = ("Makefile", "Dockerfile", "Jenkinsfile", "Gemfile", "Rakefile", "go.mod", ".gitignore")
# `Node.js:20` is a version.
_PRODUCT = (
    r"(?i)(node|next|nuxt|vue|react|angular|ember|backbone|express|nest|three|d3|chart|alpine)\.js"
)
# These endings are also those of countries' domains: `docs.rs:443` is an address.
_HOST = r"[a-z\d.-]+\.(cc|md|mk|ml|mm|pl|pm|rs|sh|tf|com\.py)"
_WEB_PORTS = (443, 3000, 8000, 8080, 8443)


def looks_like_file(path: str, number: int = 0) -> bool:
    """Whether `path:number` can only mean a line of a file, and not a port or a version."""
    name = path.rpartition("/")[2]
    if re.search(r"[\s=*]", path) or re.fullmatch(_PRODUCT, path):
        return False
    if number in _WEB_PORTS and re.fullmatch(_HOST, path):
        return False
    stem, _, ending = name.rpartition(".")
    return name in _NAMES or (bool(stem) and ending.lower() in _ENDINGS)
