import asyncio
import stat

import pytest

from tests.support.dialects import refusal
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Usage
from tether_tui.core.protocol import FindModel, ListProviders, LogIn, Welcome
from tether_tui.core.request import Options

NO_FLAGS = {"base_url": None, "options": Options()}
LISTING = {"data": [{"id": "text-embedding-3"}, {"id": "chatty", "context_length": 9000}]}


async def listed(runtime, provider):
    (status,) = await runtime.call(ListProviders(only=provider))
    return [model.name for model in status.models]


async def test_models_are_listed_through_all_pages(launch, server, configure):
    configure(f'[providers.gemini]\nurl = "{server.origin}"')
    server.pages = {
        "/v1/models?limit=1000": {"data": [{"id": "a"}], "has_more": True, "last_id": "a"},
        "/v1/models?limit=1000&after_id=a": {"data": [{"id": "b"}], "has_more": False},
        "/v1beta/models?pageSize=1000": {"models": [{"name": "models/c"}], "nextPageToken": "t+"},
        "/v1beta/models?pageSize=1000&pageToken=t%2B": {
            "models": [
                {"name": "models/d"},
                {"name": "models/e", "supportedGenerationMethods": ["embedContent"]},
            ]
        },
    }
    runtime = await launch(**NO_FLAGS, environ={"ANTHROPIC_BASE_URL": server.origin})
    assert (await listed(runtime, "anthropic"), await listed(runtime, "gemini")) == (["a", "b"], ["c", "d"])


async def test_a_local_chat_model_is_picked_by_itself(launch, server, configure):
    configure(keep=["ollama"])
    server.pages["/api/tags"] = {"models": [{"name": "nomic-embed-text"}, {"name": "qwen"}]}
    runtime = await launch(**NO_FLAGS, environ={"OLLAMA_HOST": server.origin.removeprefix("http://")})
    assert await runtime.call(FindModel()) == Welcome("ollama/qwen")


async def test_a_paid_model_is_never_picked_unasked(launch, server, configure):
    configure()
    server.pages["/v1/models"] = LISTING
    paid = await launch(**NO_FLAGS, environ={"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": server.url()})
    assert await paid.call(FindModel()) == Welcome(can_choose=True)
    assert await (await launch(**NO_FLAGS)).call(FindModel()) == Welcome()


async def test_a_server_that_is_no_model_server_is_a_problem_not_a_crash(launch, server):
    runtime = await launch()
    for page in ("text", {"data": 7}, {"data": [{"id": 7}]}, [None]):
        server.pages["/v1/models"] = page
        assert "did not answer as a model server" in (await runtime.call(ListProviders()))[0].problem


def test_the_last_model_used_is_remembered(tether, server, configure):
    configure(
        f'[providers.mine]\nurl = "{server.url()}"\nkey_command = "echo from-command"\nbody = {{ seed = 7 }}\nheaders = {{ X-Team = "a" }}'
    )
    assert tether("--send", "hi").returncode == 2
    assert tether("-m", "mine/chatty", "--send", "hi").stdout == tether("--send", "hi").stdout == "ok\n"
    last = server.exchanges[-1]
    assert (last.body["model"], last.body["seed"]) == ("chatty", 7)
    assert (last.headers["authorization"], last.headers["x-team"]) == ("Bearer from-command", "a")


async def test_login_checks_a_key_keeps_it_private_and_ties_it_to_its_origin(launch, server, configure, home):
    configure(f'[providers.groq]\nurl = "{server.url()}"')
    runtime = await launch(**NO_FLAGS)
    server.pages["/v1/models"] = refusal(401, "Invalid API Key")
    with pytest.raises(TetherError, match="Invalid API Key"):
        await runtime.call(LogIn("groq", "wrong-key"))
    assert not (home / "keys.json").exists()
    server.pages["/v1/models"] = LISTING
    await runtime.call(LogIn("groq", " right-key\n"))
    assert stat.S_IMODE((home / "keys.json").stat().st_mode) == 0o600
    for url, header in (
        (server.url(), "Bearer right-key"),
        (server.url().replace("127.0.0.1", "localhost"), None),
    ):
        configure(f'[providers.groq]\nurl = "{url}"')
        assert await listed(await launch(**NO_FLAGS), "groq") == ["chatty"]
        assert server.lookups[-1][1].get("authorization") == header


async def test_a_known_model_has_a_price_and_a_context_size(launch, server, configure):
    configure()
    catalog = (await launch(**NO_FLAGS, environ={"OPENAI_BASE_URL": server.url()})).services.catalog
    assert (await catalog.describe("openai/gpt-4o")).context == 128_000
    assert catalog.priced("openai/gpt-4o", Usage(1000, 100)).cost == pytest.approx(0.0035)
    assert (await catalog.describe("openai/unheard-of")).context is None
    assert catalog.priced("openai/unheard-of", Usage(1000, 100)).cost is None


def test_models_and_doctor_say_what_was_found(tether, server, configure):
    configure(f'[providers.mine]\nurl = "{server.url()}/chat/completions/"')
    server.pages["/v1/models"] = LISTING
    assert tether("models").stdout == "mine/chatty\t9k\n"
    report = tether("doctor")
    assert "✓ mine: 1 model" in report.stdout and "✗ ollama: not found" in report.stdout
    assert report.returncode == 1


@pytest.mark.parametrize(("can", "images"), [(["completion"], False), (["completion", "multimodal"], None)])
async def test_llama_cpp_says_whether_it_takes_images(launch, server, can, images):
    server.pages["/v1/models"] = {"models": [{"name": "m", "capabilities": can}], "data": [{"id": "m"}]}
    assert (await (await launch()).services.catalog.describe("custom/m")).images is images


def test_doctor_names_a_key_variable_that_is_not_set(tether, server, configure):
    configure(f'[providers.mine]\nurl = "{server.url()}"\nkey_env = "UNSET_KEY"')
    assert "UNSET_KEY is not set" in tether("doctor").stdout


async def test_a_key_command_runs_once_however_many_ask_at_a_time(launch, server, configure, tmp_path):
    runs = tmp_path / "runs"
    configure(f'[providers.mine]\nurl = "{server.url()}"\nkey_command = "echo >> {runs}; echo the-key"')
    runtime = await launch(**NO_FLAGS)
    await asyncio.gather(listed(runtime, "mine"), listed(runtime, "mine"))
    assert runs.read_text() == "\n"
