"""Tab, in real shells."""

import sys
from pathlib import Path
from shutil import which

import pytest

from tests.support.terminal import Terminal

SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], 'eval "$(tether completion bash)"'),
    "zsh": (["zsh", "-f"], 'autoload -U compinit; compinit -uD; eval "$(tether completion zsh)"'),
    "fish": (
        ["fish", "--no-config"],
        "set -g fish_autosuggestion_enabled 0; tether completion fish | source",
    ),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_it_knows_models_profiles_templates_and_conversations(
    shell, tether, configure, home, folder, tmp_path
):
    if not which(shell):
        pytest.skip(f"{shell} is not installed")
    configure('model = "ollama/qwen3:8b"\n[profiles.terse]\nmodel = "openai/gpt-5"\n')
    (home / "prompts").mkdir()
    (home / "prompts" / "review.md").write_text("Review, strictly: $ARGUMENTS")
    (folder / "notes.txt").touch()
    tether("--replies", "text", "-q", "a title, with: $(marks)")
    conversation = tether("list").stdout.split()[0]
    (tmp_path / "tether").symlink_to(home)
    places = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(tmp_path))
    program, setup = SHELLS[shell]
    terminal = Terminal(
        [], folder, 200, program=program, PATH=f"{Path(sys.executable).parent}:/usr/bin:/bin", **places
    )
    completed = {
        "-m ol": "-m ollama/qwen3:8b",
        "-q hello -m ollama/qwen3:": "-q hello -m ollama/qwen3:8b",
        "--model=op": "--model=openai/gpt-5",
        "--compare ollama/qwen3:8b,op": "--compare ollama/qwen3:8b,openai/gpt-5",
        "-p t": "-p terse",
        "-t r": "-t review",
        "--resume ": f"--resume {conversation}",
        "export ": f"export {conversation}",
        "--attach no": "--attach notes.txt",
        "doc": "doctor",
        "list --hom": "list --home",
        "list -p t": "list -p terse",
    }
    try:
        terminal.type(f"{setup}; echo rea''dy\r")
        terminal.wait_for("\nready")
        for typed, wanted in completed.items():
            terminal.type(f"tether {typed}\t")
            terminal.wait_for(f"tether {wanted}\n")
            terminal.type("\x15")
    finally:
        terminal.close()


def test_a_broken_config_or_a_missing_database_prints_nothing_and_makes_nothing(tether, home):
    home.mkdir()
    (home / "config.toml").write_text("model = ")
    for flag in ("-m", "--resume"):
        line = f"tether --home {home} {flag} "
        done = tether(_TETHER_COMPLETE="bash_complete", COMP_LINE=line, COMP_PART="")
        assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "", "")
    assert [path.name for path in home.iterdir()] == ["config.toml"]
