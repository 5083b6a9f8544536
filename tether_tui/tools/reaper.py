"""A program that runs one command, and ends every process that the command started.

    python -I -S reaper.py PSUTIL_FOLDER PROGRAM ARGUMENT...

It does so when the command exits, or when its own standard input closes, which also happens if Tether is
killed. It exits with the command's status. It starts with every command, so it imports as little as it can.
"""

import os
import select
import signal
import sys
import time
lazy import ctypes
lazy from contextlib import suppress

lazy import psutil

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 0.2  # between SIGTERM and SIGKILL, so that programs can remove their lock files
_GIVE_UP_SECONDS = 5  # a process of another user, or one stuck in the kernel, cannot be killed
_MARK = "TETHER_COMMAND"


def main(psutil_folder: str, *argv: str) -> int:
    sys.path.append(psutil_folder)
    adopts_orphans = _adopt_orphans()
    wakeups = _wake_on(signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    mark = os.urandom(8).hex()
    command = os.posix_spawn(
        argv[0],
        argv,
        {**os.environ, _MARK: mark},
        file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
        setpgroup=0,  # so that `kill 0` in the command does not reach this process
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and children would too
    )
    watchdog = _start_watchdog(command)
    statuses: dict[int, int] = {}
    while _reap(statuses) and command not in statuses:
        ready, _, _ = select.select([0, wakeups], [], [])
        if 0 in ready or set(os.read(wakeups, 4096)) != {signal.SIGCHLD}:
            break
    if watchdog and watchdog not in statuses:
        os.kill(watchdog, signal.SIGKILL)
        os.waitpid(watchdog, 0)
    if _reap(statuses) or not adopts_orphans:
        _end_descendants(statuses, None if adopts_orphans else mark)
    status = statuses.get(command, -signal.SIGKILL)
    return status if status >= 0 else 128 - status  # as a shell reports a signal


def _adopt_orphans() -> bool:
    """On Linux, this becomes the parent of any descendant whose own parent exits, so none can leave."""
    if sys.platform != "linux":
        return False
    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _start_watchdog(group: int) -> int | None:
    """A shell that ends the command's process group if this program is killed, as `pkill -9 python` would."""
    reading, _open_until_exit = os.pipe()
    argv = ["sh", "-c", "read _; kill -KILL 0"]
    try:
        return os.posix_spawn(
            "/bin/sh", argv, {}, file_actions=[(os.POSIX_SPAWN_DUP2, reading, 0)], setpgroup=group
        )
    except PermissionError:  # the group is gone already
        return None


def _wake_on(*signals: int) -> int:
    """A pipe that gets a byte with the number of each of these signals."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    for number in signals:
        signal.signal(number, lambda *_: None)
    return reading


def _reap(statuses: dict[int, int]) -> bool:
    """Collects the status of each child that has exited, and says whether any child is left."""
    try:
        while (exited := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[exited[0]] = os.waitstatus_to_exitcode(exited[1])
    except ChildProcessError:
        return False
    return True


def _end_descendants(statuses: dict[int, int], mark: str | None) -> None:
    """Where orphans cannot be adopted, they are found by the `mark` in their environment."""

    def descendants() -> list[psutil.Process]:
        found = psutil.Process().children(recursive=True)
        if mark:
            everyone = psutil.process_iter(["environ"])
            found += (one for one in everyone if (one.info["environ"] or {}).get(_MARK) == mark)
        return found

    asked: set[psutil.Process] = set()
    started = time.monotonic()
    while (waited := time.monotonic() - started) < _GIVE_UP_SECONDS:
        processes = descendants()
        # A listing can miss a process that is born while it is made, but waiting for children cannot.
        if not _reap(statuses) and not processes:
            return
        for process in processes:
            with suppress(psutil.Error):
                if waited >= _GRACE_SECONDS:
                    process.kill()
                elif process not in asked:
                    asked.add(process)
                    process.terminate()
        time.sleep(0.01)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
