"""A task of fifteen calls on a small project: find a failing test, fix it, and run the tests."""

import json

FILES = {
    "pyproject.toml": '[project]\nname = "wire"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "wire/__init__.py": "from wire.headers import parse\n",
    "wire/errors.py": "class ProtocolError(Exception):\n    pass\n",
    "wire/grammar.py": 'import re\n\nDIGITS = re.compile(r"[0-9]+")\n',
    "wire/headers.py": '''from wire.errors import ProtocolError
from wire.grammar import DIGITS


def parse(line):
    """A header's name and value."""
    name, _, value = line.partition(":")
    name, value = name.lower(), value.strip()
    if name == "content-length" and not DIGITS.match(value):
        raise ProtocolError(f"bad Content-Length {value!r}")
    return name, value
''',
    "tests/test_headers.py": """import pytest

from wire import parse
from wire.errors import ProtocolError


def test_names():
    assert parse("Host: a") == ("host", "a")


def test_length():
    with pytest.raises(ProtocolError):
        parse("Content-Length: 12abc")
""",
}


def _call(name, **arguments):
    return {"kind": "tool_call", "name": name, "arguments": arguments}


def _read(path):
    return _call("read_file", path=path)


def _text(text):
    return {"kind": "text", "text": text}


_REPLIES = [
    [_call("list_files")],
    [_read("pyproject.toml")],
    [_call("search_files", pattern="Content-Length")],
    [_read("tests/test_headers.py"), _read("wire/headers.py")],
    [_read("wire/__init__.py"), _read("wire/errors.py")],
    [_call("search_files", pattern="DIGITS")],
    [_read("wire/grammar.py")],
    [_call("search_files", pattern=r"\.match\(", glob="*.py")],
    [_call("list_files", path="tests")],
    [_call("run_command", command="pytest --collect-only -q | tail -1")],
    [_call("run_command", command="pytest -q")],
    [_call("edit_file", path="wire/headers.py", old_text="DIGITS.match", new_text="DIGITS.fullmatch")],
    [_call("run_command", command="pytest -q")],
    [_text("All the tests pass now.")],
]


def set_up(folder, script):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    script.write_text(json.dumps([{"kind": "reply", "steps": steps} for steps in _REPLIES]))
