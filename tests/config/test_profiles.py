import pytest
from hypothesis import given
from hypothesis import strategies as st

from tether_tui.config.profiles import save_profile
from tether_tui.config.settings import load_settings
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options

CONFIGS = [
    "",
    '# Mine\nmodel = "a/b"  # the usual one',
    '[profiles.old]  # kept\nmodel = "a/old"\n\n# About timeouts\n[timeouts]\ntool = 5\n',
    'profiles = { old = { model = "a/old" } }  # on one line\n',
    'profiles.old.model = "a/old"  # dotted\nretries = 1\n',
    '[profiles.old]\nmodel = "a/old"\n[timeouts]  # between\ntool = 5\n[profiles.older]\nsystem = "x"\n',
]


@given(
    st.sampled_from(CONFIGS),
    st.sampled_from(["new", "my profile", "a.b", "评审"]),
    st.text(st.sampled_from("a \n\r\t\"'\\#\x1b\x7f你"), min_size=1),
)
def test_it_reads_back_exactly_and_leaves_the_rest_alone(tmp_path, before, name, system):
    (path := tmp_path / "config.toml").write_text(before)
    settings, options = load_settings(path), Options("p/m", system, effort="high")
    assert save_profile(path, name, options) == options
    settings.profiles[name] = options
    assert load_settings(path) == settings
    comments = [line.partition("#")[2] for line in before.splitlines()]
    assert all(comment in path.read_text() for comment in comments)


def test_replacing_keeps_other_keys_line_ends_and_a_link_to_the_file(tmp_path):
    real, link = tmp_path / "dotfile", tmp_path / "config.toml"
    real.write_bytes(b'[profiles.a]\r\nmodel = "p/old"  # why\r\nsystem = "x"\r\nmax_tokens = 9\r\n')
    real.chmod(0o644)
    link.symlink_to(real)
    assert save_profile(link, "a", Options("p/new")) == Options("p/new", max_tokens=9)
    assert real.read_bytes() == b'[profiles.a]\r\nmodel = "p/new"  # why\r\nmax_tokens = 9\r\n'
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o644


def test_a_config_with_a_fault_is_not_touched(tmp_path):
    (path := tmp_path / "config.toml").write_text("model = ")
    with pytest.raises(UsageError, match="not valid TOML"):
        save_profile(path, "a", Options("p/m"))
    assert path.read_text() == "model = "
