import asyncio
import os
import sys

import psutil

from kon.providers.child import Child

PARENT = """
import subprocess
child = subprocess.Popen(["sleep", "30"], start_new_session=True)
print(child.pid, flush=True)
child.wait()
"""


def test_ending_a_child_ends_its_own_descendants_and_no_others():
    async def run():
        first, second = [
            await Child.spawn([sys.executable, "-c", PARENT], os.environ) for _ in "12"
        ]
        ended, kept = [
            psutil.Process(int(await each.stdout.readline())) for each in (first, second)
        ]
        await first.end()
        assert is_running(kept)
        await second.end()
        async with asyncio.timeout(10):
            while is_running(ended) or is_running(kept):
                await asyncio.sleep(0.01)

    asyncio.run(run())


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
