"""Draws real answers, and reports those that lose characters and the formulas that are left as source.

    python -m benchmarks.reading FILE...

A file holds answers as Arena-Hard or FastChat (.jsonl) or AlpacaEval (.json) publish them. What counts
as markup is decided here by patterns of its own, so that the renderer does not judge itself.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from tether_tui.render.document import Document
from tether_tui.render.layout import rows_of
from tether_tui.render.rows import Clickable, Row, roles_of
from tether_tui.render.targets import Formula

_WIDTH = 77  # what an 80-column terminal leaves
_CONTAINERS = r"^(?:[ \t]*(?:>|[-*+](?=\s)|\d{1,9}[.)](?=\s)))*[ \t]*"
_EDGE = r"[^\s*](?:(?!\n\n).)*?(?<![\s*])"
# Each pattern's group is the text in it. What is left after them all must be on the screen.
_MARKUP = [
    re.compile(pattern, re.M | re.S)
    for pattern in (
        _CONTAINERS + r"(?:`{3,}[^`\n]*|~{3,}[^\n]*)$()",
        _CONTAINERS + r"(?:([-*_=─━═–—])(?:[ \t]*\1){2,}|[-=]+)[ \t]*$(?#rule)",
        r"^[ \t>]*[|:-][ \t|:-]*$()",
        _CONTAINERS + r"(?:\[[ xX]\] )?()",
        r"^(?:#{2,6}(?: |$)|#$|(?<=\A)# |(?<=\n\n)# )([^\n]*?)(?: #+)? *$",
        r"^# ([A-Z\d*][^\n]*)",
        r"\\?`+",
        r"!?\[([^\]\n]*)\]\((?:[^()\s]|\([^()\s]*\))*\)",
        r"<((?:https?://|mailto:|[\w.+-]+@)[^\s>]+)>",
        r"<br ?/?>|</?(?:kbd|details|summary)>|<su[bp]>[^<]*</su[bp]>|\[\^\w+\]:?|\[![A-Z]+\]",
        r"\\([*_`|#\[\]<>~$!])|(?<=\d)\\(?=[.)] )|^\\(?=[-+])|(?<=[.,!?*])\\$",
        r"(?<!\S)\*{2,3}([^\s*][^*\n]*:)\*(?= )",  # a bold title that the model closed with one star
        r"\*\*(?=\S)((?:(?!\n\n).)+?)(?<=\S)\*\*(?!\*)",
        r"\*\*(?=\S)((?:(?!\n\n).)+?)(?<=\S)\*\*",
        r"~~(.+?)~~",
        r"(?<!\w)__([^_\s][^_\n]*[ A-Z][^_\n]*[a-z:.][^_\n]*)__(?!\w)",
        rf"(?<![A-Za-z\d)*])\*({_EDGE})\*(?![A-Za-z\d])",
        rf"(?<![A-Za-z\d)*])\*({_EDGE})\*(?![A-Za-z\d])",  # again, for emphasis inside emphasis
        r"(?<!\w)_([^\s_][^\n]*?)(?<!\s)_(?!\w)",
    )
]
_TABLE_BAR = re.compile(r"\|")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.S)
_LATEX = re.compile(r"\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\$(?!\s)[^$\n]+(?<!\s)\$", re.S)


def answers(path: Path) -> Iterator[str]:
    if path.suffix == ".json":
        yield from (record["output"] for record in json.loads(path.read_bytes()))
        return
    for record in map(json.loads, path.read_bytes().splitlines()):
        if "choices" in record:
            yield from record["choices"][0]["turns"]
        else:
            yield record["messages"][-1]["content"]["answer"]


def drawn(answer: str, delta: int = 0) -> list[Row]:
    document = Document()
    for end in range(delta, len(answer), delta) if delta else ():
        document.update(answer[:end], is_finished=False)
    document.update(answer, is_finished=True)
    return [row for piece in document.pieces for row in rows_of(piece, _WIDTH)]


def formulas_in(rows: list[Row]) -> list[Formula]:
    """Each once, however many rows it takes."""
    found: list[Formula] = []
    latest = None
    for row in rows:
        targets = [style.target for _, style in row.spans if isinstance(style, Clickable)]
        latest = latest if targets else None
        for target in targets:
            if isinstance(target, Formula) and target is not latest:
                found.append(latest := target)
    return found


def lost_characters(answer: str, rows: list[Row]) -> Counter[str]:
    """A formula counts as its LaTeX here. Whether it is drawn truly takes a reader to say."""
    screen = "".join(text for row in rows for text, _ in row.spans)
    screen += "".join(formula.source for formula in formulas_in(rows))
    text = re.sub(r"&#?\w+;", "", answer.replace("\r", "\n"))
    if re.search(r"^[ \t>]*\|?[ :]*-+[ :]*\|", text, re.M):
        text = _TABLE_BAR.sub("", text)
    for pattern in _MARKUP:
        is_rule = pattern.pattern.endswith("(?#rule)")
        text = pattern.sub(r"\1" if pattern.groups and not is_rule else "", text)
    return Counter("".join(text.split())) - Counter(screen)


def left_as_source(rows: list[Row]) -> list[str]:
    """LaTeX with a command in it that is on the screen outside code."""
    prose = "".join(
        "".join(text for text, style in row.spans if "code" not in roles_of(style)) + row.end
        for row in rows
        if not row.fill
    )
    return [latex for latex in _LATEX.findall(prose) if re.search(r"\\[A-Za-z]{2}", latex)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--verbose", action="store_true", help="name each fault")
    parser.add_argument(
        "--deltas", type=int, default=0, help="also stream each, this many characters at a time"
    )
    parser.add_argument("--sample", type=int, default=0, help="print this many formulas beside their LaTeX")
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    formulas: list[Formula] = []
    slowest = 0.0
    for path in options.files:
        for number, answer in enumerate(answers(path)):
            started = time.process_time()
            rows = drawn(answer)
            slowest = max(slowest, time.process_time() - started)
            formulas += formulas_in(rows)
            faults: dict[str, Sequence[object]] = {
                "answers with lost characters": [lost] if (lost := lost_characters(answer, rows)) else [],
                "formulas left as source": left_as_source(rows),
            }
            if options.deltas:
                faults["answers changed by streaming"] = [answer] * (drawn(answer, options.deltas) != rows)
            totals.update({"answers": 1} | {name: len(found) for name, found in faults.items()})
            for name, found in faults.items() if options.verbose else ():
                for one in found:
                    print(f"{path.name}:{number}: {name}: {str(one)[:200]!r}")
    for formula in random.Random(0).sample(formulas, options.sample):
        print(formula.source, *(row.text for row in drawn(formula.source)), "", sep="\n")
    for name, count in {**totals, "formulas drawn": len(formulas)}.items():
        print(f"{count:7,} {name}")
    print(f"{slowest * 1000:7.0f} ms of CPU for the slowest whole answer")


if __name__ == "__main__":
    main()
