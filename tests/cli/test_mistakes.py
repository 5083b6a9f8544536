"""Flags that are empty or wrong are refused, with the hint that fits."""

import pytest

from tests.support.dialects import refusal
from tether_tui.config.providers import base_url
from tether_tui.config.settings import load_settings
from tether_tui.core.errors import UsageError


@pytest.fixture
def configured(configure, server):
    configure(f'model = "mine/m"\n[providers.mine]\nurl = "{server.url()}"')


@pytest.mark.parametrize("flag", ["--base-url", "--model", "--profile", "--replies", "--record", "--home"])
def test_an_empty_flag_sends_nothing(tether, configured, server, folder, home, flag):
    (folder / "config.toml").symlink_to(home / "config.toml")  # for an empty --home, if it were taken
    done = tether(flag, "", "-q", "private")
    assert (done.returncode, server.exchanges) == (2, []) and f"{flag} is empty" in done.stderr


@pytest.mark.parametrize("flag", ["--temperature", "--speed"])
def test_nan_is_not_a_number(tether, flags, server, flag):
    done = tether(*flags, flag, "nan", "-q", "hi")
    assert (done.returncode, server.exchanges) == (2, []) and "nan is not a number" in done.stderr


@pytest.mark.parametrize("text", ["[providers.ollama]\nbody = { a = [inf] }", "[profiles.a]\ntop_p = nan"])
def test_the_config_holds_no_number_that_json_lacks(tmp_path, text):
    (path := tmp_path / "config.toml").write_text(text)
    with pytest.raises(UsageError, match=r"nan or inf|top_p"):
        load_settings(path)


def test_without_a_model_the_hint_is_still_that_of_the_fault(tether, server):
    assert "often ends in /v1." in tether("--base-url", server.origin, "-q", "hi").stderr
    secure = server.url().replace("http:", "https:")
    assert "start its address with http://" in tether("--base-url", secure, "-q", "hi").stderr


@pytest.mark.parametrize(("said", "doubts_url"), [("model 'm' not found", False), ("page not found", True)])
def test_the_url_is_not_doubted_when_the_server_lacks_the_model(tether, flags, server, said, doubts_url):
    server.plan(refusal(404, said))
    hint = tether(*flags, "-q", "hi").stderr
    assert "model's name" in hint and ("URL" in hint) == doubts_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http:/127.0.0.1:9001/v1", "Start it with http://"),
        ("http:127.0.0.1:9001", "Start it with http://"),
        ("https//host/v1", "Start it with https://"),
        ("http://127.0.0.1:90011/v1", "the port 90011"),
        ("localhost:0", "the port 0"),
    ],
)
def test_a_mistyped_url_is_told_what_is_wrong(url, expected):
    with pytest.raises(UsageError, match=expected):
        base_url(url, "openai-chat", "--base-url")


def test_a_host_may_have_the_name_of_a_scheme():
    assert base_url("http:8080/v1", "openai-chat", "--base-url") == "http://http:8080/v1"


def test_exporting_under_another_format_s_name_still_works_but_warns(tether, folder):
    tether("--replies", "text", "-q", "hi")
    done = tether("export", "-o", "x.pdf")
    assert done.returncode == 0 and "x.pdf holds Markdown" in done.stderr
    assert (
        tether("export", "-o", "x.md").stderr
        == tether("export", "--format", "html", "-o", "y.pdf").stderr
        == ""
    )
    assert (folder / "x.pdf").read_text() == (folder / "x.md").read_text()
