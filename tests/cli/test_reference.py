"""Holds docs/reference.md to the code."""

import re
from importlib import import_module

from scripts.flags_page import PAGE, with_current_flags
from tether_tui import api


def listed_names():
    rows = re.findall(r"^\| `(tether_tui[\w.]+)` \|(.*?)\|", PAGE.read_text(), re.M)
    return [(module, name) for module, names in rows for name in re.findall(r"`(\w+)`", names)]


def test_every_flag_and_subcommand_is_listed():
    assert with_current_flags(PAGE.read_text()) == PAGE.read_text(), "run `make docs`"


def test_every_stable_name_exists():
    assert [pair for pair in listed_names() if not hasattr(import_module(pair[0]), pair[1])] == []


def test_every_name_of_the_api_is_listed():
    assert {name for module, name in listed_names() if module == api.__name__} == set(api.__all__)
