"""Parses LaTeX strictly: whatever it does not know is an error, never left out."""

import re
import unicodedata

from msgspec.structs import replace

from tether_tui.render.maths import commands
from tether_tui.render.maths.nodes import (
    SPACE,
    Atom,
    Boxed,
    Fenced,
    Grid,
    Marked,
    Node,
    Nodes,
    Root,
    Scripts,
    Stack,
    UnsupportedError,
)
from tether_tui.render.maths.scanner import Scanner
from tether_tui.render.maths.symbols import CHARACTERS, COMMANDS, in_alphabet

_DEEPEST = 24
_MOST_CELLS = 1000
_SPACE_IN_WORDS = re.compile(r"(?<=[^\W_])\s+(?=[^\W\d_]{2})|(?<=[^\W\d_]{2})\s+(?=[^\W_])|(?<=\d)\s+(?=\d)")
_IN_TEXT = re.compile(
    r"\$([^$]+)\$|\\\((.+?)\\\)|(\\[A-Za-z]+(?:\{[^{}]*\})?|\\.)|([^\\${}]+)|[{}]|(\$)", re.S
)
_ROW_SPACING = re.compile(r"\*?(?:\[-?[\d.]+ ?[a-z]{2}\])?")
_STAR = re.compile(r"\*?")
_ENDS = {"", "}", "&", "\\\\", r"\cr", r"\newline", r"\right", r"\end", r"\hline"}
_PAIRS = {"()", "[]", "(]", "[)", "{}", "⟨⟩", "⌊⌋", "⌈⌉", "||", "‖‖"}
_ANGLES = {"<": "⟨", ">": "⟩", ".": ""}


def parse(latex: str, depth: int = 0) -> Nodes:
    parser = _Parser(latex, depth)
    grid = parser.grid("l")
    parser.expect("")
    if any(len(row) > 1 for row in grid.rows):
        return (replace(grid, columns=commands.EQUATIONS, is_equations=True),)
    return grid.rows[0][0] if len(grid.rows) == 1 else (grid,)


class _Parser(Scanner):
    def __init__(self, latex: str, depth: int) -> None:
        super().__init__(latex)
        self._depth = depth
        self._alphabet = ""

    def grid(self, columns: str) -> Grid:
        rows: list[list[Nodes]] = [[]]
        rules = []
        while True:
            while self.peek() == r"\hline":
                self.take()
                rules.append(len(rows) - 1)
            rows[-1].append(self._sequence())
            if self.peek() not in ("&", "\\\\", r"\cr", r"\newline"):
                break
            if self.take() != "&":
                self.skip(_ROW_SPACING)
                rows.append([])
        if len(rows) > 1 and rows[-1] == [()]:
            rows.pop()
        if len(rows) * max(map(len, rows)) > _MOST_CELLS:
            raise UnsupportedError
        return Grid(tuple(map(tuple, rows)), columns, tuple(rules), columns == commands.EQUATIONS)

    def _sequence(self, closer: str = "") -> Nodes:
        nodes: list[Node] = []
        while (token := self.peek()) not in _ENDS and token != closer:
            if token in commands.INFIXES:
                self.take()
                return (commands.INFIXES[token](tuple(nodes), self._nested_sequence()),)
            if token in ("^", "_", "'"):
                nodes.append(self._script(nodes.pop() if nodes else Atom("")))
                continue
            nodes += self._item()
            _close_bracket(nodes)
            if token[0] != "\\" and self.skip(_SPACE_IN_WORDS):  # TeX would run `3 mod 4` together
                nodes.append(SPACE)
        return tuple(nodes)

    def _nested_sequence(self) -> Nodes:
        self._descend()
        nodes = self._sequence()
        self._depth -= 1
        return nodes

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise UnsupportedError

    def _script(self, base: Node) -> Node:
        sign = self.take()
        script = (Atom("′"),) if sign == "'" else self._argument()
        if isinstance(base, Stack) and base.brace:
            return replace(base, below=script) if sign == "_" else replace(base, above=script)
        scripts = base if isinstance(base, Scripts) else Scripts(base)
        if scripts.below if sign == "_" else set(scripts.above) - {Atom("′")}:
            raise UnsupportedError
        return (
            replace(scripts, below=script) if sign == "_" else replace(scripts, above=scripts.above + script)
        )

    def _argument(self) -> Nodes:
        token = self.peek()
        if token == "{":
            self.take()
            nodes = self._nested_sequence()
            self.expect("}")
            return nodes
        if token[:1].isdigit():  # an argument without braces is one digit, as in `\frac12`
            return (Atom(self.take_digit(), "number"),)
        return self._item()

    def _optional_argument(self) -> Nodes:
        if self.peek() != "[":
            return ()
        self.take()
        nodes = self._sequence(closer="]")
        self.expect("]")
        return nodes

    def _item(self) -> Nodes:
        if self.peek() == "{":
            return _group(self._argument())
        token = self.take()
        if token in _ENDS or token in ("^", "_", "\\") or (token == "$" and not self.peek()[:1].isdigit()):
            raise UnsupportedError
        if token[0] == "\\":
            self._descend()
            nodes = self._command(token[1:])
            self._depth -= 1
            return nodes
        if token[-1].isdigit():
            return (Atom(self._lettered(re.sub(r"[{}\\!\s]", "", token)), "number"),)
        return (CHARACTERS.get(token) or Atom(self._lettered(token)),)

    def _lettered(self, text: str) -> str:
        return "".join(in_alphabet(one, self._alphabet) for one in text) if self._alphabet else text

    def _command(self, name: str) -> Nodes:
        if atom := COMMANDS.get(name):
            return (Atom(self._lettered(atom.text)) if atom.kind == "ordinary" else atom,)
        if name in commands.ONE_ARGUMENT:
            return (commands.ONE_ARGUMENT[name](self._argument()),)
        if name in commands.TWO_ARGUMENTS:
            return (commands.TWO_ARGUMENTS[name](self._argument(), self._argument()),)
        if name in commands.MARKS:
            return (Marked(self._argument(), commands.MARKS[name]),)
        if name in commands.TEXTS:
            return _group(self._text(self.verbatim_argument()))
        if name in commands.ALPHABETS:
            outer, self._alphabet = self._alphabet, commands.ALPHABETS[name]
            nodes = self._argument()
            self._alphabet = outer
            return _group(nodes)
        if name in commands.ARROWS:
            below = self._optional_argument()
            return (Stack((Atom(commands.ARROWS[name], "relation"),), below, self._argument()),)
        if name in commands.SIZES:
            bracket = self._bracket()
            return (CHARACTERS.get(bracket) or Atom(bracket),)
        if name in commands.IGNORED_WITH_ARGUMENT or name in commands.BLANK_WITH_ARGUMENT:
            self.verbatim_argument()
            return (SPACE,) if name in commands.BLANK_WITH_ARGUMENT else ()
        return () if name in commands.IGNORED else (self._construct(name),)

    def _construct(self, name: str) -> Node:
        match name:
            case "sqrt":
                index = self._optional_argument()
                return Root(self._argument(), index)
            case "left":
                left, body = self._bracket(), self._sequence()
                self.expect(r"\right")
                return Fenced(left, body, self._bracket())
            case "begin":
                return self._environment(self.verbatim_argument())
            case "substack":
                self.expect("{")
                grid = self.grid("c")
                self.expect("}")
                return grid
            case "operatorname":
                self.skip(_STAR)
                words = self._text(self.verbatim_argument())
                if all(isinstance(word, Atom) for word in words):
                    return Atom("".join(word.text for word in words if isinstance(word, Atom)), "function")
            case "fbox":
                return Boxed(self._text(self.verbatim_argument()))
            case "mod" | "bmod":
                return Atom(" mod ", "text")
            case "not":
                match self._argument():
                    case (Atom(text),):
                        return Atom(unicodedata.normalize("NFC", f"{text}\u0338"), "relation")
        raise UnsupportedError

    def _bracket(self) -> str:
        match self._argument():
            case (Atom(text),):
                return _ANGLES.get(text, text)
            case _:
                raise UnsupportedError

    def _environment(self, name: str) -> Node:
        if (known := commands.ENVIRONMENTS.get(name.removesuffix("*"))) is None:
            raise UnsupportedError
        left, columns, right = known
        if not columns:
            columns = re.sub(r"@\{[^{}]*\}|\s", "", self.verbatim_argument())
        elif name.startswith(("alignat", "alignedat")):
            self.verbatim_argument()  # the number of columns
        if not re.fullmatch(r"\|*[lcr][lcr|]*", columns):
            raise UnsupportedError
        grid = self.grid(columns)
        self.expect(r"\end")
        if self.verbatim_argument() != name:
            raise UnsupportedError
        return Fenced(left, (grid,), right) if left or right else grid

    def _text(self, text: str) -> Nodes:
        nodes: list[Node] = []
        for dollars, brackets, command, words, dollar in _IN_TEXT.findall(text):
            if words or dollar:
                nodes.append(Atom(re.sub(r"[\s~]+", " ", words or dollar), "text"))
            elif dollars or brackets or command:
                nodes += parse(dollars or brackets or command, self._depth + 1)
        return tuple(nodes)


def _group(nodes: Nodes) -> Nodes:
    """One node, which a script can follow. In braces an operator has no space around it, as in `1{,}5`."""
    match nodes:
        case (Atom(text, "punctuation" | "binary" | "relation"),):
            return (Atom(text),)
        case (only,) if not isinstance(only, Scripts):
            return nodes
    return (Fenced("", nodes, ""),)


def _close_bracket(nodes: list[Node]) -> None:
    """If the last node closes a bracket, makes a group of the pair, which grows with what it holds."""
    match nodes[-1:]:
        case [Atom(right, "close")]:
            for start in reversed(range(len(nodes))):
                if isinstance(opener := nodes[start], Atom) and opener.kind == "open":
                    if opener.text + right in _PAIRS:
                        nodes[start:] = [Fenced(opener.text, tuple(nodes[start + 1 : -1]), right)]
                    return
