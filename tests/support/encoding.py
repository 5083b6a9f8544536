"""What Tether would send to a preset, without sending it."""

import json
from types import SimpleNamespace

from tether_tui.agent.requests import make_request
from tether_tui.config.providers import load_providers
from tether_tui.config.settings import Settings
from tether_tui.core.cancellation import Cancellation
from tether_tui.core.messages import Message
from tether_tui.core.request import ModelInfo, Options, Refusals
from tether_tui.llm.families import profile
from tether_tui.llm.route import Route

NO_SERVERS = SimpleNamespace(instructions_for=lambda _: [], servers=SimpleNamespace(notices=[]))
HELLO = Message("1", "user", "hi")
ADDRESSES = {
    "AZURE_OPENAI_ENDPOINT": "https://mine.openai.azure.com/",
    "AWS_REGION": "us-east-1",
    "GOOGLE_CLOUD_PROJECT": "mine",
}
PRESETS = load_providers(Settings(), ADDRESSES)


def request_for(model, messages=(HELLO,), tools=(), providers=PRESETS, listed=None, **options):
    preset, _, name = model.partition("/")
    turn = SimpleNamespace(
        path=list(messages),
        options=Options(**options),
        refused=Refusals(),
        services=SimpleNamespace(settings=Settings(), toolbox=NO_SERVERS),
        cancellation=Cancellation(),
        column=None,
        compared=(),
    )
    return make_request(turn, profile(listed or ModelInfo(preset, name), providers[preset]), tools)


def sent_to(model, *arguments, providers=PRESETS, key_source="", **options):
    request = request_for(model, *arguments, providers=providers, **options)
    provider = providers[request.model.provider].for_model(request.model.name)
    route = Route(provider, "KEY", SimpleNamespace(timeouts=None), key_source)
    path, body = route.encode(request)
    return SimpleNamespace(
        url=route.url(path), headers=route.headers(request), body=json.loads(body), said=request.adjustments
    )


def body_for(model, *arguments, **options):
    return sent_to(model, *arguments, **options).body
