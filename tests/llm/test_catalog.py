import asyncio
import json
import stat

import pytest

from tests.support.dialects import refusal
from tether_tui.config.listings import recall_listing, remember_listing
from tether_tui.config.memory import Memory
from tether_tui.config.paths import Paths
from tether_tui.config.providers import Provider
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Usage
from tether_tui.core.protocol import FindModel, ListProviders, LogIn, Welcome
from tether_tui.core.request import ModelInfo, Options, Price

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


async def test_the_listing_has_live_chat_models_only_and_the_newest_first(launch, server):
    entries = [
        {"id": "old", "created": 1, "shutdown_date": "2999-01-01"},
        {"id": "new", "created": 2},
        {"id": "gone", "shutdown_date": "2020-01-01"},
        {"id": "withdrawn", "deprecation": "2020-01-01T12:00:00Z"},
        {"id": "voice", "output_modalities": ["speech"]},
        {"id": "meta-llama/llama-prompt-guard-2"},
        {"id": "qwen-image-edit"},
    ]
    server.pages["/v1/models"] = {"data": entries}
    assert await listed(await launch(), "custom") == ["new", "old"]


@pytest.mark.parametrize(
    ("entry", "facts"),
    [
        (
            {"input_modalities": ["text"], "supported_features": ["tools"], "max_completion_tokens": 9},
            {"images": False, "tools": True, "thinking": False, "max_output": 9},
        ),
        (
            {"pricing": {"prompt": "0.000002", "completion": "0.00001"}, "reasoning": {"supported_efforts": ["high", "low"]}},
            {"price": Price(2, 10), "efforts": ("none", "low", "high")},
        ),
        ({"pricing": {"prompt": "-1", "completion": "-1"}}, {"price": None}),
        (
            {"providers": [{"context_length": 99, "pricing": {"input": 0.5, "output": 1}, "supports_tools": False}]},
            {"context": 99, "price": Price(0.5, 1), "tools": False},
        ),
    ],
)  # fmt: skip
async def test_what_a_listing_says_goes_into_the_profile(launch, server, entry, facts):
    server.pages["/v1/models"] = {"data": [{"id": "m", **entry}]}
    model = await (await launch()).services.catalog.describe("custom/m")
    assert {name: getattr(model, name) for name in facts} == facts


def test_send_has_a_cost_without_asking_for_a_listing(tether, server, configure):
    configure()
    done = tether("-m", "openai/gpt-4o", "--json", "--send", "hi", OPENAI_BASE_URL=server.url())
    (completed,) = (
        one for one in map(json.loads, done.stdout.splitlines()) if one["type"] == "message.completed"
    )
    assert completed["data"]["usage"]["cost"] > 0
    assert server.lookups == []


def test_a_part_of_a_name_finds_its_model_or_lists_the_candidates(tether, server, configure):
    configure(f'[providers.mine]\nurl = "{server.url()}"')
    names = ["claude-sonnet-5", "claude-opus-5", "claude-opus-5-5", "meta/llama"]
    server.pages["/v1/models"] = {"data": [{"id": name} for name in names]}
    for words, name in (("Sonnet", names[0]), ("claude-opus-5", names[1]), ("meta/llama", names[3])):
        assert tether("-m", words, "--send", "hi").stdout == "ok\n"
        assert server.exchanges[-1].body["model"] == name
    several, none = (tether("-m", words, "--send", "hi") for words in ("opus", "haiku"))
    assert (several.returncode, none.returncode, len(server.exchanges)) == (2, 2, 3)
    assert "  mine/claude-opus-5\n  mine/claude-opus-5-5" in several.stderr
    assert "No model has 'haiku' in its name" in none.stderr


def test_a_kept_listing_is_for_its_own_server_and_for_a_day(home, monkeypatch):
    memory, provider = Memory(Paths.under(home)), Provider("https://one.example/v1", "mine")
    remember_listing(memory, provider, models := [ModelInfo("mine", "m")])
    assert recall_listing(memory, provider) == models
    assert recall_listing(memory, Provider("https://other.example/v1", "mine")) == []
    monkeypatch.setattr("tether_tui.config.listings._FRESH_SECONDS", 0)
    assert (recall_listing(memory, provider), recall_listing(memory, provider, any_age=True)) == ([], models)


@pytest.mark.parametrize(("refusals", "reason"), [(1, "stop"), (2, "error")])
async def test_a_key_command_is_run_again_when_its_token_expires(
    start_chat, server, configure, tmp_path, refusals, reason
):
    command = f"echo >> {tmp_path}/runs; echo token-$(wc -l < {tmp_path}/runs | tr -d ' ')"
    configure(f'[providers.mine]\nurl = "{server.url()}"\nkey_command = "{command}"')
    chat = await start_chat(base_url=None, options=Options("mine/m"))
    await chat.ask()
    server.plan(*[refusal(401, "The token has expired.")] * refusals)
    assert (await chat.ask()).reason == reason
    tokens = [one.headers["authorization"].removeprefix("Bearer ") for one in server.exchanges]
    assert tokens == ["token-1", "token-1", "token-2"]


@pytest.mark.parametrize(
    ("ending", "page", "listing", "wire"),
    [
        ("", "/v1/models", LISTING, "openai-chat"),
        ("/v1/chat/completions", "/v1/models", LISTING, "openai-chat"),
        ("/v1/responses", "/v1/models", LISTING, "openai-responses"),
        ("/", "/api/tags", {"models": [{"name": "chatty"}]}, "ollama"),
        ("/v1/messages", "/v1/models?limit=1000", LISTING, "anthropic"),
    ],
)
async def test_login_adds_a_server_by_its_url(
    launch, start_chat, server, configure, ending, page, listing, wire
):
    configure()
    server.pages[page] = listing
    status = await (await launch(**NO_FLAGS)).call(LogIn("Work", "the-key", server.origin + ending))
    assert [model.id for model in status.models] == ["work/chatty"]
    await (await start_chat(base_url=None, options=Options("work/chatty"))).ask()
    assert server.exchanges[0].wire == wire and "the-key" in str(server.exchanges[0].headers)


@pytest.mark.parametrize(
    ("name", "path", "words"),
    [
        ("groq", "/v1", "already a provider"),
        ("a/b", "/v1", "cannot be called"),
        ("work", "/nothing", "not found"),
    ],
)
async def test_a_server_that_cannot_be_added_is_not_saved(launch, server, configure, home, name, path, words):
    configure()
    server.pages["/v1/models"] = LISTING
    with pytest.raises(TetherError, match=words):
        await (await launch(**NO_FLAGS)).call(LogIn(name, "the-key", server.origin + path))
    assert not (home / "keys.json").exists()


def test_a_preset_with_no_address_names_the_variable_that_gives_one(tether, configure):
    configure()
    assert (
        "Set AZURE_OPENAI_ENDPOINT"
        in tether("-m", "azure/m", "--send", "hi", AZURE_OPENAI_API_KEY="k").stderr
    )
