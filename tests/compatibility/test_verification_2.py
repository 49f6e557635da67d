"""A verification with rules and a test, as it was first written. Never regenerate it."""

from fixtures.verifying import states
from project import SAMPLES

NAME = "0001-one-door"
CODE = {
    "src/db.py": "import sqlite3\n\n\ndef connect(path):\n"
    "    return sqlite3.connect(path, timeout=30)\n",
    "src/report.py": 'reports = sqlite3.connect("reports.db")\n',
    "tests/test_db.py": "def test_waits():\n    pass\n",
    "requirements.txt": "click==8.5\n",
}


def test_its_old_matches_stand_and_each_proof_still_notices(shop):
    sample = SAMPLES / "verification-2"
    shop.write(f"docs/adr/{NAME}.md", (sample / f"{NAME}.md").read_text())
    shop.write(f".kon/verify-{NAME}.md", (sample / f"verify-{NAME}.md").read_text())
    for path, text in CODE.items():
        shop.write(path, text)
    shop.commit()
    assert (states(shop, NAME), shop.errors()) == ({"R1": "built"}, [])
    shop.write("src/report.py", CODE["src/report.py"] * 2)
    shop.write("requirements.txt", "click==8.5\nrich\n")
    shop.write("tests/test_db.py", "")
    [commitment] = shop.status(NAME)["commitments"]
    assert sorted((each["kind"], each["state"]) for each in commitment["proofs"]) == [
        ("pin", "holds"),
        ("rule", "broken"),
        ("rule", "broken"),
        ("test", "gone"),
    ]
