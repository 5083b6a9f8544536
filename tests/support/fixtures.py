import subprocess
from contextlib import AsyncExitStack, aclosing

import pytest

from tests.support.chat import Chat
from tests.support.server import ModelServer
from tests.support.terminal import TETHER, Terminal, environment
from tether_tui.core.events import ConversationReset
from tether_tui.core.protocol import New
from tether_tui.core.request import Options
from tether_tui.runtime import Launch, LocalRuntime


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running
        running.shutdown()
    assert running.refusals == []


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def folder(tmp_path):
    (work := tmp_path / "work").mkdir()
    return work


@pytest.fixture
def configure(home, server):
    """Writes config.toml. The local servers that Tether looks for are moved to a path of the test's own."""

    def write(text="", keep=()):
        local = (name for name in ("ollama", "llama.cpp", "lmstudio", "vllm") if name not in keep)
        moved = "".join(f'\n[providers."{name}"]\nurl = "{server.origin}/nobody"' for name in local)
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(text + moved)

    return write


@pytest.fixture
async def stack():
    async with AsyncExitStack() as opened:
        yield opened


@pytest.fixture
def launch(stack, server, home, folder):
    async def start(wire="openai-chat", within=stack, **flags):
        defaults = {"base_url": server.url(wire), "options": Options("m"), "retries": 0}
        defaults |= {"home": home, "wire": wire, "folder": folder, "environ": environment()}
        return await within.enter_async_context(LocalRuntime(Launch(**defaults | flags)))

    return start


@pytest.fixture
def start_chat(stack, launch):
    async def start(wire="openai-chat", opening=None, runtime=None, **flags):
        runtime = runtime or await launch(wire, **flags)
        chat = Chat(runtime, (await runtime.call(opening or New())).id)
        await stack.enter_async_context(aclosing(chat.envelopes))
        await chat.until(ConversationReset)
        return chat

    return start


@pytest.fixture
async def chat(start_chat):
    return await start_chat()


@pytest.fixture
def flags(server, home):
    return ["--home", str(home), "--base-url", server.url(), "-m", "m"]


@pytest.fixture
def tether(home, folder):
    def run(*arguments, stdin="", **environ):
        command = [*TETHER, "--home", str(home), *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, cwd=folder, env=environment(**environ)
        )
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def open_terminal(flags, folder):
    opened = []

    def start(*arguments, ready="○ ready", **options):
        opened.append(terminal := Terminal([*flags, *arguments], folder, **options))
        terminal.wait_for(ready)
        return terminal

    yield start
    for terminal in opened:
        terminal.close()
