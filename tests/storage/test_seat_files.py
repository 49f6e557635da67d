from concurrent.futures import ThreadPoolExecutor

from kon.storage.repo import Repo
from kon.storage.seat_files import ScreenedSources, SeatFiles
from kon.storage.sources import GitSources


def test_many_seats_get_the_same_export_and_each_file_is_scrubbed_once(shop, tmp_path):
    scrubbed = []

    def scrub(text):
        scrubbed.append(text)
        return text.replace("def ", "déf ")

    repo = Repo(shop.root)
    folders = [tmp_path / f"seat{number}" for number in range(4)]
    with GitSources(repo) as sources, ThreadPoolExecutor() as threads:
        visible = SeatFiles(sources, repo.last_code_commit(), (), (), scrub)
        list(threads.map(visible.export, folders))
        assert len(scrubbed) == len(list(visible.paths()))
    original = (shop.root / "src/checkout.py").read_text()
    for folder in folders:
        assert (folder / "src/checkout.py").read_text() == original.replace("def ", "déf ")


def test_a_hidden_file_is_empty_to_the_checks_even_after_it_was_read(shop):
    repo = Repo(shop.root)
    head = repo.last_code_commit()
    with GitSources(repo) as sources:
        screened = ScreenedSources(SeatFiles(sources, head, ["src/checkout.py"], (), str))
        for commit in (head, ""):
            assert sources.text(commit, "src/checkout.py")
            assert screened.lines(commit, "src/checkout.py") == ()
            assert screened.text(commit, "src/checkout.py") == ""
            assert screened.lines(commit, "src/prices.py") == sources.lines(commit, "src/prices.py")
