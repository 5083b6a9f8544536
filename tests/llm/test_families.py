"""Each model is asked as its vendor documents, the first time."""

import json
from pathlib import Path

import msgspec
import pytest

from tests.support.encoding import PRESETS, body_for, request_for, sent_to
from tether_tui.config.providers import load_providers
from tether_tui.config.settings import ProviderSettings, Settings
from tether_tui.core import events
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Message
from tether_tui.core.request import EFFORTS, ModelInfo, Options, ToolSpec
from tether_tui.llm import families


def test_every_row_of_the_data_holds_only_facts_that_a_model_has():
    tables = json.loads(Path(families.__file__).with_name("families.json").read_text())
    for row in (*tables["models"], *tables["servers"]):
        assert row["facts"].keys() <= set(ModelInfo.__struct_fields__)
        msgspec.convert({"provider": "", "name": "", **row["facts"]}, ModelInfo)


@pytest.mark.parametrize(
    ("model", "efforts"),
    [
        ("openai/gpt-6.3-astra", "low low low medium high xhigh max"),
        ("openai/gpt-6-luna", "none low low medium high xhigh max"),
        ("openai/gpt-5-2025-08-07", "minimal minimal low medium high high high"),
        ("openai/gpt-4.1", "None None None None None None None"),
        ("bedrock/openai.gpt-oss-120b", "low low low medium high high high"),
        ("anthropic/claude-sonnet-4-6", "none low low medium high max max"),
        ("anthropic/claude-opus-5", "none low low medium high xhigh max"),
        ("anthropic/claude-opus-5-6", "low low low medium high xhigh max"),
        ("anthropic/claude-sonnet-7", "low low low medium high xhigh max"),
        ("gemini/gemini-4-neon", "low low low medium high xhigh xhigh"),
        ("moonshot/kimi-k3", "low low low high high max max"),
        ("fireworks/accounts/fireworks/models/kimi-k3", "low low low high high max max"),
        ("zai/glm-5.3", "low low low high high max max"),
        ("mistral/mistral-medium-latest", "none high high high high high high"),
        ("vllm/unheard-of", " ".join(EFFORTS)),
    ],
)
def test_each_effort_becomes_the_nearest_that_the_model_has_and_a_change_is_announced(model, efforts):
    requests = [request_for(model, effort=effort) for effort in EFFORTS]
    assert " ".join(str(request.options.effort) for request in requests) == efforts
    for wanted, request in list(zip(EFFORTS, requests, strict=True))[1:]:
        assert bool(request.adjustments) == (request.options.effort != wanted)


SUMMARIZED = {"type": "adaptive", "display": "summarized"}
SAMPLING = {"temperature": 0.5, "top_p": 0.9}


@pytest.mark.parametrize(
    ("model", "options", "fields"),
    [
        ("anthropic/claude-sonnet-5", {}, {"thinking": SUMMARIZED, "max_tokens": 64000}),
        ("anthropic/claude-haiku-4-5", {"max_tokens": 100_000}, {"max_tokens": 64000}),
        ("anthropic/claude-opus-4-8", {}, {"thinking": None}),
        ("anthropic/claude-sonnet-5-5", {"effort": "none"}, {"thinking": {"type": "between_tools"}}),
        ("anthropic/claude-haiku-4-5", {"effort": "medium"}, {"thinking": {"type": "enabled", "budget_tokens": 8192}, "output_config": None}),
        ("anthropic/claude-opus-5", SAMPLING, {"temperature": None, "top_p": None}),
        ("anthropic/claude-sonnet-4-6", SAMPLING, {"temperature": 0.5, "top_p": None}),
        ("anthropic/claude-sonnet-4-6", {"effort": "low", **SAMPLING}, {"temperature": None}),
        ("openai/gpt-5.6-sol", SAMPLING, {"temperature": None, "reasoning": {"summary": "auto"}}),
        ("openai/gpt-5.6-sol", {"effort": "none", **SAMPLING}, {"temperature": 0.5}),
        ("openai/gpt-4.1", {}, {"reasoning": None}),
        ("vllm/gpt-6-sol", {"max_tokens": 9}, {"max_tokens": None, "max_completion_tokens": 9}),
        ("gemini/gemini-2.5-flash", {"effort": "none"}, {"generationConfig": {"thinkingConfig": {"includeThoughts": True, "thinkingBudget": 0}}}),
        ("moonshot/kimi-k3", {"effort": "max"}, {"reasoning_effort": "max", "thinking": None}),
        ("moonshot/kimi-k2.6", {"effort": "none"}, {"reasoning_effort": None, "thinking": {"type": "disabled"}}),
        ("alibaba/qwen3.8-max", {"effort": "low"}, {"reasoning_effort": "low"}),
        ("alibaba/qwen3.7-plus", {"effort": "low"}, {"reasoning_effort": None, "enable_thinking": True}),
        ("together/deepseek-ai/DeepSeek-V4-Pro", {}, {"max_tokens": 32000}),
        ("mistral/m", {"web_search": True}, {"web_search_options": None, "stream_options": None}),
        ("groq/m", {"web_search": True}, {"web_search_options": None}),
        ("openrouter/~anthropic/claude-opus-latest", {}, {"cache_control": {"type": "ephemeral"}}),
    ],
)  # fmt: skip
def test_a_request_has_the_fields_that_its_model_takes(model, options, fields):
    body = body_for(model, **options)
    assert {name: body.get(name) for name in fields} == fields


def test_the_default_output_limit_fits_the_model_and_what_is_left_of_its_context():
    def limit(**listed):
        path = [Message("1", "user", "x" * 30_000)]
        return body_for("groq/m", path, listed=ModelInfo("groq", "m", **listed))["max_tokens"]

    assert limit(max_output=8192, context=131_072) == 8192
    assert 5000 < limit(max_output=65_536, context=16_384) < 6400


def test_more_tools_than_the_provider_takes_is_an_error_with_a_way_out():
    tools = tuple(ToolSpec(f"t{number}", "", "{}") for number in range(129))
    with pytest.raises(
        TetherError, match=r"129 tools are on, but openai takes at most 128.\nSwitch some off"
    ):
        request_for("openai/gpt-6-sol", tools=tools)


async def test_the_user_is_told_once_and_before_the_answer(start_chat):
    chat = await start_chat("openai-responses", options=Options("m", stop=("END",)))
    await chat.ask()
    await chat.ask()
    told = [one.data for one in chat.seen if isinstance(one.data, events.Notice | events.TextDelta)]
    assert told[0] == events.Notice("custom/m does not take stop sequences, so Tether goes without.")
    assert len(chat.all(events.Notice)) == 1


VERTEX = "https://aiplatform.googleapis.com/v1/projects/mine/locations/global/publishers"
BEDROCK = "https://bedrock-mantle.us-east-1.api.aws"
BEARER = {"authorization": "Bearer KEY"}


@pytest.mark.parametrize(
    ("model", "key_source", "url", "credential"),
    [
        ("azure/mine", "/login", "https://mine.openai.azure.com/openai/v1/responses", {"api-key": "KEY"}),
        ("azure/mine", "key_command", "https://mine.openai.azure.com/openai/v1/responses", BEARER),
        ("bedrock/openai.gpt-5.6-luna", "", f"{BEDROCK}/openai/v1/responses", BEARER),
        ("bedrock/zai.glm-5", "", f"{BEDROCK}/v1/chat/completions", BEARER),
        ("bedrock/anthropic.claude-haiku-4-5", "", f"{BEDROCK}/anthropic/v1/messages", BEARER),
        ("vertex/gemini-4-neon", "", f"{VERTEX}/google/models/gemini-4-neon:streamGenerateContent?alt=sse", BEARER),
        ("vertex/claude-opus-4-5@20251101", "", f"{VERTEX}/anthropic/models/claude-opus-4-5@20251101:streamRawPredict", BEARER),
        ("anthropic/m", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1/messages", {"x-api-key": "KEY"}),
        ("anthropic/m", "ANTHROPIC_AUTH_TOKEN", "https://api.anthropic.com/v1/messages", BEARER),
        ("perplexity/sonar", "", "https://api.perplexity.ai/chat/completions", BEARER),
    ],
)  # fmt: skip
def test_each_preset_is_asked_at_its_own_address_with_its_own_header(model, key_source, url, credential):
    sent = sent_to(model, key_source=key_source)
    assert (sent.url, {name: value for name, value in sent.headers.items() if "KEY" in value}) == (
        url,
        credential,
    )


def test_claude_on_vertex_is_named_in_the_path_alone():
    body = body_for("vertex/claude-opus-5")
    assert (body.get("model"), body["anthropic_version"]) == (None, "vertex-2023-10-16")


@pytest.mark.parametrize(
    ("preset", "environ", "url"),
    [
        ("azure", {"AZURE_OPENAI_ENDPOINT": "mine.openai.azure.com"}, PRESETS["azure"].url),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://mine.openai.azure.com/openai/v1/"}, PRESETS["azure"].url),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://mine.openai.azure.com/openai/deployments/a/chat/completions?api-version=1"}, PRESETS["azure"].url),
        ("bedrock", {"AWS_DEFAULT_REGION": "us-east-1"}, PRESETS["bedrock"].url),
        ("bedrock", {"AWS_REGION": "example.com/"}, ""),
        ("vertex", {"GOOGLE_CLOUD_PROJECT": "mine", "GOOGLE_CLOUD_LOCATION": "global"}, PRESETS["vertex"].url),
        ("vertex", {"GOOGLE_CLOUD_PROJECT": "a", "GOOGLE_CLOUD_LOCATION": "us-east5"}, "https://us-east5-aiplatform.googleapis.com/v1/projects/a/locations/us-east5"),
        ("vertex", {}, ""),
    ],
)  # fmt: skip
def test_an_address_is_made_from_the_vendors_own_variables(preset, environ, url):
    assert load_providers(Settings(), environ)[preset].url == url


def test_a_regional_openai_keeps_the_responses_api():
    moved = load_providers(Settings(), {"OPENAI_BASE_URL": "https://eu.api.openai.com/v1"})
    assert sent_to("openai/gpt-4.1", providers=moved).url == "https://eu.api.openai.com/v1/responses"


@pytest.mark.parametrize("name", ["azure", "huggingface", "perplexity", "ollama-cloud", "bedrock", "vertex"])
def test_a_server_that_only_shares_a_presets_name_does_not_get_its_key(name):
    table = ProviderSettings(url="http://localhost:4000")
    mine = load_providers(Settings(providers={name: table}), {})[name]
    assert (mine.wire, mine.key_env, mine.key_command, mine.models) == ("openai-chat", (), None, ())


def test_a_table_that_was_written_before_its_name_was_a_presets_keeps_its_meaning():
    url = "https://mine.openai.azure.com/openai/deployments/a?api-version=1"
    table = ProviderSettings(url=url, key_env="MY_KEY")
    providers = load_providers(Settings(providers={"azure": table, "vertex": table}), {})
    for name in ("azure", "vertex"):
        sent = sent_to(f"{name}/m", providers=providers)
        assert sent.url == url.replace("?", "/chat/completions?")
        assert sent.headers["authorization"] == "Bearer KEY" and not providers[name].key_command
