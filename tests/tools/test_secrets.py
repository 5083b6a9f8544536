import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tether_tui.config.sensitive import is_sensitive
from tether_tui.tools.secrets import Secrets

# Made up, and put together here so that no scanner takes this file for a leak.
TOKEN = "ghp" + "_" + "Qw7" * 12
KEY = "Zq9-a-key-with-no-known-shape-Xv4"
PEM = "-----BEGIN {0}-----\n{1}-----END {0}-----\n".format("RSA PRIVATE KEY", ("Qw7+" * 16 + "\n") * 3)


@pytest.mark.parametrize(
    "name",
    [
        "GH_TOKEN_RO",
        "DB_PASS",
        "MYSQL_PWD",
        *("OPENAIKEY", "SIGNINGKEY", "DBPW", "DB_PSWD", "AZURE_SAS", "MNEMONIC"),
        "PGPASSWORD",
        "SSHPASS",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_ACCESS_KEY_ID",
        "GITHUB_PAT",
        "npm_config__authToken",
        "REDISCLI_AUTH",
        "BW_SESSION",
        "SENTRY_DSN",
        "GPG_PASSPHRASE",
        "STRIPE_KEY_LIVE",
        "ADMIN_PW",
    ],
)
def test_a_variable_is_secret_by_its_name(name):
    assert Secrets({name: "hunter2"}).command_environ() == {}
    assert Secrets({name: "hunter2"}, passed_variables=[name]).command_environ() == {name: "hunter2"}


@pytest.mark.parametrize(
    "value",
    [
        "pg://me:hunter2@db/x",
        "redis://:hunter2@cache",
        "me:hunter2@tcp(db:3306)/x",
        "Server=db;Uid=me;Pwd=hunter2;",
        "https://example.com/hook?access_token=hunter2",
        "Authorization=Bearer hunter2",
        f"https://{TOKEN}@example.com/repo.git",
        PEM,
    ],
)
def test_a_variable_is_secret_by_its_value(value):
    assert Secrets({"SETTING": value}).command_environ() == {}


def test_what_programs_need_is_left_in_the_environment():
    names = """PATH PWD OLDPWD SSH_AUTH_SOCK GIT_AUTHOR_NAME GIT_ASKPASS XAUTHORITY TOKENIZERS_PARALLELISM
    XDG_SESSION_TYPE KEYTIMEOUT GIT_CONFIG_KEY_0 PYTHONPATH MAX_TOKENS"""
    environ = dict.fromkeys(names.split(), "x") | {
        "HTTPS_PROXY": "http://proxy:3128",
        "REMOTE": "ssh://git@host/a",
    }
    assert Secrets(environ).command_environ() == environ


@pytest.mark.parametrize(
    "name",
    [
        ".netrc",
        ".aws/credentials",
        "id_rsa",
        "keys/id_ed25519_work",
        ".npmrc",
        ".pypirc",
        ".git-credentials",
        ".pgpass",
        "a/server.key",
        "cert.p12",
        ".docker/config.json",
        ".kube/config",
        ".config/gh/hosts.yml",
        "terraform.tfstate",
        "credentials.json",
        ".netrc.bak",
        *(".envrc.local", "prod.env.local", ".Renviron"),
    ],
)
def test_the_usual_places_for_credentials_are_sensitive(name):
    assert is_sensitive(name)


@pytest.mark.parametrize(
    "name",
    ["id_rsa.pub", ".gitignore", "src/secrets.py", "credentials.py", "credentials/tls.go", "docs/keys.md"],
)
def test_files_that_only_sound_like_them_are_not(name):
    assert not is_sensitive(name)


def test_ordinary_text_is_left_as_it_is():
    text = """postgres on http://localhost:8080/a@b, pg://me:${PASS}@db, class="sk-fading-circle-with-a-long-name"
    hf_hub_download_with_a_rather_long_name(), /home/me/key.json, "-----BEGIN PRIVATE KEY-----" in text"""
    assert Secrets({"DB_PASS": "postgres", "KEY_FILE": "/home/me/key.json"}).redact(text) == text


def test_redacting_keeps_the_lines_and_the_json():
    secrets = Secrets({"DB_PASS": "hunter2", "MY_TOKEN": 'with a " inside'})
    text = f"{PEM}DB_PASS=hunter2 {TOKEN} pg://me:Qw7@db\n"
    redacted = secrets.redact(text)
    assert "Qw7" not in redacted and "hunter2" not in redacted and redacted.count("\n") == text.count("\n")
    data = json.dumps({"key": PEM, "more": ['with a " inside', 1]})
    assert json.loads(secrets.redact_json(data)) == {"key": secrets.redact(PEM), "more": ["[redacted]", 1]}


@pytest.mark.parametrize(
    "text",
    [PEM[:110], "".join(f"-{line}" for line in PEM.splitlines(True)), PEM.replace("\n", '\\n" +\n"')],
    ids=["cut short", "in a diff", "in source code"],
)
def test_a_private_key_is_found_in_any_setting(text):
    assert "Qw7" not in Secrets({}).redact(text)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([TOKEN, PEM, "7wQ" * 9]), st.integers(1, 300))
def test_no_cut_leaves_a_part_of_a_secret(secret, kept):
    secrets, text = Secrets({"MY_TOKEN": "7wQ" * 9}), f"start {secret} end"
    assert not set("Qw7") & set(secrets.redact_start(text, kept) + secrets.redact_end(text, kept))


@pytest.mark.parametrize(
    ("before", "name", "arguments"),
    [
        (290, "search_files", {"pattern": "^x"}),
        (49_990, "read_file", {"path": "a"}),
        (24_990, "run_command", {"command": "cat a"}),
        (24_990, "run_command", {"command": "cat a a a a a a a a"}),
        (0, "run_command", {"command": "cat a; head -c 24990 /dev/zero"}),
    ],
)
async def test_a_key_that_crosses_a_tools_cut_does_not_leak(use, folder, before, name, arguments):
    (folder / "a").write_text("x" * before + KEY + "x" * 60_000 if before else "x" * 60_000 + KEY)
    content = (await use(name, {"OPENAI_API_KEY": KEY}, **arguments)).content
    assert "xxx" in content and "Zq9" not in content and "Xv4" not in content


async def test_the_config_can_pass_a_variable_through(use, configure):
    configure('pass_env = ["GH_TOKEN"]')
    command = 'echo "${#GH_TOKEN} ${#DB_PASS} $GH_TOKEN"'
    assert (
        await use("run_command", {"GH_TOKEN": KEY, "DB_PASS": KEY}, command=command)
    ).content == "33 0 [redacted]\n"


async def test_a_placeholder_is_never_written_over_its_secret(use, folder):
    (path := folder / "a").write_text(original := f"token = {TOKEN}\nport = 1\n")
    seen = (await use("read_file", path="a")).content
    assert seen == "token = [redacted]\nport = 1\n"
    assert "was hidden" in (await use("write_file", path="a", content=seen.replace("1", "2"))).content
    assert "was hidden" in (await use("edit_file", path="a", old_text=seen, new_text="")).content
    assert path.read_text() == original
    result = await use("edit_file", path="a", old_text="port = 1", new_text="port = 2")
    assert path.read_text() == f"token = {TOKEN}\nport = 2\n"
    assert result.changes[0].diff == "@@ -1,2 +1,2 @@\n token = [redacted]\n-port = 1\n+port = 2"
