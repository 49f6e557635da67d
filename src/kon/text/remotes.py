"""The web address of a line of code, given the URL of a git remote."""

import re
from urllib.parse import quote

# Only the host, an https port and the path are kept, so a user name or a token cannot get out.
_REMOTE = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://)?(?:.*@)?(?:ssh\.|altssh\.|www\.)?"
    r"(?P<host>(?P<forge>github|gitlab)(?:\.[a-z\d-]+)+)(?(scheme)(?P<port>:\d+)?/|:/?)"
    r"(?P<project>[\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?(?:[?#].*)?",
    re.ASCII | re.IGNORECASE,
)


def blob_url(remote: str, commit: str, path: str, first: int = 0, last: int = 0) -> str | None:
    """Return the address of a file or of its lines. None unless it is on GitHub or GitLab."""
    found = _REMOTE.fullmatch(remote)
    if found is None:
        return None
    host = re.sub(r"(?<=^git...\.com)-.*", "", found["host"].lower())  # an SSH alias
    if found["scheme"] == "https":
        host += found["port"] or ""
    blob, to = "blob", "-L"
    if found["forge"].lower() == "gitlab":
        blob, to = "-/blob", "-"
    url = f"https://{host}/{found['project']}/{blob}/{quote(commit)}/{quote(path)}"
    if not first:
        return url
    if path.lower().endswith((".md", ".markdown", ".mdx", ".rst", ".adoc")):
        url += "?plain=1"  # a rendered page has no line numbers
    url += f"#L{first}"
    if last > first:
        url += f"{to}{last}"
    return url
