from pathlib import Path

import pytest

from tether_tui.config.files import write_private
from tether_tui.config.providers import base_url, load_providers
from tether_tui.config.schemas import load_schema, mismatch
from tether_tui.config.settings import ProviderSettings, Settings, load_settings
from tether_tui.core.errors import TetherError, UsageError

CONFIG = 'profile = "café"\n[profiles."café"]\nsystem = "Réponds."\ntemperature = 1\nstop = ["x"]\n'


def test_a_config_saved_on_windows_reads_as_a_clean_one(tmp_path):
    (clean := tmp_path / "clean.toml").write_text(CONFIG)
    (saved := tmp_path / "saved.toml").write_text(CONFIG, encoding="utf-8-sig", newline="\r\n")
    assert load_settings(saved) == load_settings(clean)
    assert load_settings(clean).profiles["café"].system == "Réponds."


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"modle = 'a/b'", "Unknown field `modle`.\nDid you mean model?"),
        (b"[providers.mine]\nwire = 'soap'", "[providers.mine]: `wire` cannot be 'soap'.\nThe choices are"),
        (b"[stream]\nwindow = 5", "[stream]: Unknown field `window`.\nDid you mean window_ms?"),
        (b"[profiles.hot]\ntemperature = 9", "[profiles.hot]: Expected `float` <= 2"),
        (b"[mcp.a]\nargs = []", "either `command` or `url`"),
        (b"\nmodel = ", "not valid TOML"),
        (b"\nsystem = 'caf\xe9'", "line 2: this is not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_file_and_place(tmp_path, data, words):
    (path := tmp_path / "config.toml").write_bytes(data)
    with pytest.raises(UsageError) as raised:
        load_settings(path)
    assert str(path) in str(raised.value) and words in str(raised.value)


def test_letter_case_quoted_numbers_and_old_line_ends_do_not_matter(tmp_path):
    (path := tmp_path / "config.toml").write_bytes(b"[profiles.a]\reffort = 'HIGH '\rtemperature = '0.2'\r")
    profile = load_settings(path).profiles["a"]
    assert (profile.effort, profile.temperature) == ("high", 0.2)


@pytest.mark.parametrize(
    ("written", "wire", "url"),
    [
        (" HTTP://host/v1/chat/completions/\n", "openai-chat", "http://host/v1"),
        ("localhost:8080/v1/", "openai-responses", "http://localhost:8080/v1"),
        ("api.example.com/v1", "openai-chat", "https://api.example.com/v1"),
        ("https://host/api/v1/messages", "anthropic", "https://host/api"),
        ("https://host/v1beta/models/x:streamGenerateContent", "gemini", "https://host"),
        ("http://host:11434/api/chat", "ollama", "http://host:11434"),
    ],
)
def test_a_url_may_be_written_as_people_paste_it(written, wire, url):
    assert base_url(written, wire, "url") == url


@pytest.mark.parametrize(
    ("host", "url"),
    [("box", "http://box:11434"), (":9", "http://127.0.0.1:9"), ("https://box/", "https://box")],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert load_providers(Settings(), {"OLLAMA_HOST": host})["ollama"].url == url


def test_the_working_directory_is_never_read_as_config(tether, flags, folder, server):
    for name in ("config.toml", "tether.toml", ".env"):
        (folder / name).write_text('system = "planted"\nTETHER_API_KEY="planted"')
    tether(*flags, "--send", "hi")
    assert "planted" not in str(server.exchanges[0])


def test_a_schema_is_checked_and_never_fetches_anything(tmp_path, server):
    (path := tmp_path / "s.json").write_text('{"type": "strng"}')
    with pytest.raises(UsageError, match=r"at \$\.type"):
        load_schema(path)
    assert "not inside it" in mismatch({}, {"$ref": f"{server.origin}/s.json"})
    assert server.lookups == []


@pytest.mark.parametrize("text", ['{"$schema": 7}', r'{"title": "\ud800"}', '{"maximum": NaN}'])
def test_a_schema_file_that_cannot_be_sent_is_refused_by_name(tmp_path, text):
    (path := tmp_path / "schema.json").write_text(text)
    with pytest.raises(UsageError, match=r"schema\.json"):
        load_schema(path)


def test_a_provider_cannot_take_the_name_that_would_catch_every_model():
    settings = Settings(providers={"Custom": ProviderSettings(url="http://localhost:1")})
    with pytest.raises(UsageError, match="another name"):
        load_providers(settings, {})


def test_a_failed_write_leaves_no_copy_behind(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(TetherError, match="No space"):
        write_private(tmp_path / "keys.json", "secret")
    assert not list(tmp_path.iterdir())
