import pytest

from kon.export.citations import blob_url

HUB = "https://github.com/o/r/blob/abc/a%20%28b%29.py#L9-L12"
LAB = "https://gitlab.com/o/sub/r/-/blob/abc/a%20%28b%29.py#L9-12"


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://github.com/o/r", HUB),
        ("git@github.com:o/r.git", HUB),
        ("git@github.com-work:o/r.git", HUB),
        ("ssh://git@ssh.github.com:443/o/r.git/", HUB),
        ("https://x-access-token:secret@github.com/o/r.git", HUB),
        ("https://me@work:se/cr#et@GitHub.com/o/r.git?token=secret", HUB),
        ("https://gitlab-ci-token:secret@gitlab.com/o/sub/r.git", LAB),
        ("git@gitlab.example.org:o/sub/r.git", LAB.replace(".com", ".example.org")),
        ("https://gitlab.example.org:8443/o/sub/r", LAB.replace(".com", ".example.org:8443")),
        ("https://github.com:secret@example.org/o/r", None),
        ("https://example.org/github.com/o/r", None),
        ("https://github.com/o/r)[x](y", None),
        ("/srv/github.com/o/r", None),
        ("", None),
    ],
)
def test_the_address_of_some_lines(remote, url):
    assert blob_url(remote, "abc", "a (b).py", 9, 12) == url


def test_a_line_of_markdown_is_shown_as_source():
    assert blob_url("git@github.com:o/r", "abc", "a.md", 3, 3).endswith("/a.md?plain=1#L3")
