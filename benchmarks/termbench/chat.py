"""One running client, with its terminal and its server."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.documents import document, tokens
from benchmarks.termbench.clients import Client
from benchmarks.termbench.distance import TRUST_VARIABLES, certify, relay
from benchmarks.termbench.provider import Provider, Reply
from benchmarks.termbench.terminal import Terminal


@dataclass(frozen=True)
class Conditions:
    """Each is an option of the command line, which explains it."""

    shape: str = "mixed"
    size: int = 100_000
    rate: int = 200
    seconds: int = 10
    turns: int = 40
    columns: int = 120
    link_kbit: float = 0
    round_trip: float = 80
    idle: float = 45
    seed: int = 1
    limit: float = 60
    ctrl_c: bool = False


class Chat:
    def __init__(self, client: Client, home: Path, conditions: Conditions, *, is_distant: bool) -> None:
        self.conditions = conditions
        self.lost_tail = False  # the view stopped following a reply
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
        }
        if is_distant:
            tls, bundle = certify(home)
            self.provider = Provider(tls)
            url = f"https://127.0.0.1:{relay(self.provider.server_port, conditions.round_trip / 1000)}/v1"
            self.env |= dict.fromkeys(TRUST_VARIABLES, str(bundle))
        else:
            self.provider = Provider()
            url = self.provider.url
        self.launch = client(home, url)
        self.env |= self.launch.env
        self.folder = home / "work"
        self.folder.mkdir()
        self.terminal = self.start()

    def start(self) -> Terminal:
        return Terminal(
            self.launch.argv, self.env, self.folder, self.conditions.columns, self.conditions.link_kbit
        )

    def ready(self) -> float:
        """Seconds from launch until a typed character is drawn."""
        terminal, typed = self.terminal, list[str]()
        # Only this launch's keys count: a client may restore an earlier draft.
        while not (drawn := [terminal.drawn_at[key] for key in typed if key in terminal.drawn_at]):
            if time.monotonic() - terminal.started_at > 30 or terminal.process.poll() is not None:
                raise TimeoutError("it never took a key")
            if terminal.takes_keys():
                typed.append(terminal.new_marker())
                terminal.type(typed[-1])
            time.sleep(0.02)
        return min(drawn) - terminal.started_at

    def ask(self, reply: Reply, *others: Reply) -> Reply:
        """`others` answer the further requests of a client that compares models."""
        self.provider.plan(reply, *others)
        for _ in range(5):
            self.terminal.type("go")
            time.sleep(0.15)  # an Enter sooner than this is taken for part of a paste
            self.terminal.type(self.launch.send)
            if reply.started.wait(8):
                return reply
        raise TimeoutError("it never sent the prompt")

    def exchange(self, deltas: list[str]) -> float | None:
        """Seconds from the first byte of an unpaced reply until its last character is drawn."""
        end = self.terminal.new_marker()
        reply = self.ask(Reply([*deltas, f"{end}\n"]))
        busy_until = reply.started_at
        while (now := time.monotonic()) < reply.started_at + self.conditions.limit:
            before = self.terminal.usage().cpu_seconds
            if drawn := self.terminal.wait_for(end, 0.25):
                return drawn - reply.started_at
            if self.terminal.usage().cpu_seconds - before > 0.04 or not reply.ended.is_set():
                busy_until = now
            elif now - busy_until > 2:
                # It stopped following the reply. Credit it with the moment it went quiet.
                self.lost_tail = True
                return busy_until - reply.started_at
        return None

    def wait_until_idle(self) -> None:
        self.ready()
        self.terminal.settle(10)
        time.sleep(1)

    def warm_up(self) -> None:
        self.wait_until_idle()
        self.exchange(tokens(document("mixed", 600, 0)))
        self.terminal.settle(10)


@contextmanager
def running(client: Client, conditions: Conditions, *, is_distant: bool = False) -> Iterator[Chat]:
    """A distant server is behind TLS, and `round_trip` away."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        chat = Chat(client, Path(home), conditions, is_distant=is_distant)
        try:
            yield chat
        finally:
            chat.terminal.close()
            chat.provider.shutdown()
