"""A pin that stores the names which reach it through a variable. Never regenerate it."""

from fixtures.verifying import states
from project import SAMPLES

NAME = "0001-tries"
RETRY = """\
from limits import MOST_TRIES


def retry(call):
    tries = MOST_TRIES
    for _ in range(tries):
        if answer := call():
            return answer
"""


def test_a_constant_in_another_file_still_touches_it(shop):
    sample = SAMPLES / "verification-3"
    shop.write(f"docs/adr/{NAME}.md", (sample / f"{NAME}.md").read_text())
    shop.write(f".kon/verify-{NAME}.md", (sample / f"verify-{NAME}.md").read_text())
    shop.write("src/retry.py", RETRY)
    shop.write("src/limits.py", "MOST_TRIES = 3\n")
    shop.commit()
    assert states(shop, NAME) == {"R1": "built"}
    shop.write("src/limits.py", "MOST_TRIES = 300\n")
    [finding] = shop.kon("check", "--base", "HEAD", "--json").json["findings"]
    assert (finding["rule"], finding["path"]) == ("commitment-touched", "src/limits.py")
