import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from kon.providers.child import Descendants

PARENT = """
import subprocess
child = subprocess.Popen(["sleep", "30"], start_new_session=True)
print(flush=True)
print(child.wait())
"""


def test_one_run_does_not_use_the_older_search_of_another():
    async def second_run(pid):
        Descendants(pid).signal(9)

    async def first_run():
        Descendants(0)  # this loop now stays busy, and keeps its search
        with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
            parent.stdout.readline()
            with ThreadPoolExecutor() as thread:
                thread.submit(asyncio.run, second_run(parent.pid)).result()
            return parent.stdout.read()

    assert asyncio.run(first_run()) == b"-9\n"
