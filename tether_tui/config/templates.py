"""Templates: prompts that are kept as Markdown files, with options in their front matter."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct
lazy import yaml

from tether_tui.config.files import convert, read_text, suggestion
from tether_tui.config.schemas import checked_schema, load_schema
from tether_tui.core import slash
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options
from tether_tui.core.text import one_line

_ARGUMENTS = re.compile(r"\$ARGUMENTS(?![A-Z_a-z0-9])|\$\{ARGUMENTS\}")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_OPENING_RULE = re.compile(r"\s*---[ \t]*\n\s*[\w-]+:")
_LONGEST_FRONT_MATTER = 100_000  # characters; the YAML parser is slow
# Other clients' command files have these. Ignoring them grants nothing, and their values are often not YAML.
_FOREIGN_LINE = re.compile(r"^(?:argument-hint|allowed-tools|disable-model-invocation|name):.*", re.M)


class Template(Struct, frozen=True):
    name: str
    description: str
    body: str
    options: Options

    @property
    def options_if_any(self) -> Options | None:
        return None if self.options == Options() else self.options

    def filled(self, arguments: str) -> str:
        """The prompt. If the body has no place for the arguments, they follow it."""
        if _ARGUMENTS.search(self.body):
            return _ARGUMENTS.sub(lambda _: arguments, self.body).strip()
        return "\n\n".join(filter(str.strip, [self.body, arguments]))


def template_files(folder: Path) -> dict[str, Path]:
    """By name: the file's own in lower case, with hyphens for whatever a command's name cannot hold."""
    files = (
        file for file in sorted(folder.glob("*"), key=lambda file: file.stem) if file.suffix.lower() == ".md"
    )
    return {_name_of(file.stem): file for file in files if not file.name.startswith(".") and file.is_file()}


def find_template(folder: Path, name: str) -> Template:
    files = template_files(folder)
    if path := files.get(_name_of(name.removesuffix(".md"))):
        return load_template(path)
    hint = suggestion(name, files) if files else f"A template is a Markdown file in {folder}."
    raise UsageError(f"There is no template called {name}.", hint)


def describe_templates(folder: Path) -> dict[str, str]:
    """Each name with its description. A faulty file is listed with its fault, and hides no other."""
    descriptions = {}
    for name, path in template_files(folder).items():
        try:
            fields, body = _read(path)
            descriptions[name] = _description(fields, body)
        except UsageError as error:
            descriptions[name] = one_line(str(error))
    return descriptions


def load_template(path: Path) -> Template:
    fields, body = _read(path)
    description = _description(fields, body)
    fields.pop("description", None)
    if unknown := sorted(fields.keys() - set(Options.__struct_fields__)):
        hint = suggestion(unknown[0], ["description", *Options.__struct_fields__])
        raise UsageError(f"{path}: a template cannot set `{unknown[0]}`.", hint)
    if isinstance(schema := fields.get("schema"), str):
        fields["schema"] = load_schema(path.parent / Path(schema).expanduser())
    elif schema is not None:
        fields["schema"] = checked_schema(schema, f"{path}: `schema`")
    if isinstance(effort := fields.get("effort"), str):
        fields["effort"] = effort.lower()
    return Template(_name_of(path.stem), description, body, convert(fields, Options, str(path)))


def _name_of(stem: str) -> str:
    return "-".join(slash.NAME.findall(stem.lower()))


def _description(fields: dict[str, Any], body: str) -> str:
    return one_line(str(fields.get("description") or body.partition("\n")[0]), 80)


def _read(path: Path) -> tuple[dict[str, Any], str]:
    text = read_text(path)
    if found := _FRONT_MATTER.match(text):
        lines_above = "\n" * text.count("\n", 0, found.start(1))  # so that an error gives the file's line
        return _fields(lines_above + found[1], path), text[found.end() :].strip()
    if _OPENING_RULE.match(text):
        raise UsageError(f"{path}: the front matter never ends.", "Put a line of --- under it.")
    return {}, text.strip()


def _fields(front_matter: str, path: Path) -> dict[str, Any]:
    if len(front_matter) > _LONGEST_FRONT_MATTER:
        raise UsageError(f"{path}: the front matter is longer than {_LONGEST_FRONT_MATTER:,} characters.")
    try:
        fields = yaml.safe_load(_FOREIGN_LINE.sub(r"ignored: ", front_matter))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "Put quotes around a value that has a colon in it, and indent with spaces."
        raise UsageError(f"{path}{line}: the front matter is not YAML: {error.problem}.", hint) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{path}: the front matter is not YAML: {one_line(str(error))}.") from None
    if not isinstance(fields, dict | None):
        raise UsageError(f"{path}: the front matter must be lines such as `model: NAME`.")
    named = {str(key).lower().replace("-", "_"): value for key, value in (fields or {}).items()}
    return {key: value for key, value in named.items() if value is not None and key != "ignored"}
