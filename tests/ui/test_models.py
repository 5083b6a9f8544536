import re

from tests.support.chat import eventually
from tether_tui.core.request import Options

PRICE = {"prompt": "0.000002", "completion": "0.00001"}
LISTING = {
    "data": [
        {"id": "old", "created": 1},
        {
            "id": "new",
            "created": 2,
            "context_length": 200_000,
            "pricing": PRICE,
            "input_modalities": ["image"],
        },
    ]
}


async def test_the_picker_shows_what_each_model_offers_with_recent_choices_on_top(
    open_app, server, configure
):
    configure(f'[providers.mine]\nurl = "{server.url()}"')
    server.pages["/v1/models"] = LISTING
    async with open_app(base_url=None, options=Options("mine/new")) as user:
        await user.press("ctrl+l")
        await user.see("mine/old")
        assert re.search(r"mine/new +images +\$2.00 / \$10.00 +200k *\n +mine/old", user.screen)
        await user.press("down", "enter")
        await eventually(lambda: user.state.options.model == "mine/old")
        await user.press("ctrl+l")
        await user.see("mine/new")
        assert re.search(r"mine/old *\n +mine/new", user.screen)


async def test_login_adds_a_server_and_leads_to_its_models(open_app, server, configure):
    configure()
    server.pages["/v1/models"] = LISTING
    async with open_app(base_url=None, options=Options("ollama/m")) as user:
        await user.send(f"/login {server.origin}")
        await user.see("A name for it")
        await user.send("box")
        await user.see("Its API key")
        await user.press("enter")
        await user.see("› box/new")
        await user.press("enter")
        await eventually(lambda: user.state.options.model == "box/new")
        await user.ask()
    assert server.exchanges[0].body["model"] == "new"


async def test_a_part_of_a_name_is_enough_if_only_one_model_has_it(open_app, server, configure):
    configure(f'[providers.mine]\nurl = "{server.url()}"')
    server.pages["/v1/models"] = {"data": [{"id": name} for name in ("m", "sonnet-4", "sonnet-5", "haiku-5")]}
    async with open_app(base_url=None, options=Options("mine/m")) as user:
        await user.send("/model haiku")
        await user.ask()
        await user.send("/retry sonnet")
        await user.see("mine/sonnet-5")
        await user.press("down", "enter")
        await eventually(lambda: len(server.exchanges) == 2)
    assert [exchange.body["model"] for exchange in server.exchanges] == ["haiku-5", "sonnet-5"]
