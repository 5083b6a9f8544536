"""Programs that lay out a diagram or decode an image, each in a process of its own.

Neither job has a bound on its time, and a process, unlike a thread, can be stopped.
"""

import asyncio
import sys
from contextlib import suppress
from typing import Any

import msgspec

_SECONDS = 10
_LONGEST_RESULT = 1 << 24


async def run_worker(name: str, data: bytes, seconds: float = _SECONDS) -> list[Any]:
    """The JSON lines that the worker wrote before it ended, failed or ran out of time."""
    # Without -P, a package in the folder where Tether was started could take the place of ours.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", f"{__name__}.{name}"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        limit=_LONGEST_RESULT,
    )
    assert process.stdin and process.stdout
    results = []
    try:
        with suppress(TimeoutError, ValueError):
            async with asyncio.timeout(seconds):
                process.stdin.write(data)
                process.stdin.close()
                async for line in process.stdout:
                    results.append(msgspec.json.decode(line))
                await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return results
