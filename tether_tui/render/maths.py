"""LaTeX as Unicode."""

import logging
import re
from functools import cache, lru_cache
from typing import Any

_LONGEST = 2000
_SCRIPTS = {
    "^": dict(
        zip(
            "0123456789+-−=()abcdefghijklmnoprstuvwxyzT",
            "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ",
            strict=True,
        )
    ),
    "_": dict(zip("0123456789+-−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)),
}
_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_SCRIPT = re.compile(rf"(?<!\\)([_^])(?:{_GROUP}|([A-Za-z0-9]))")
_FRACTION = re.compile(rf"\\[dt]?frac\s*{_GROUP}\s*{_GROUP}")
_OPERATOR = re.compile("[≤≥≠≈≡→⇒⇔×∈]")
_BUILT_IN = {"begin", "end", "dfrac", "tfrac"}
_SIMPLE = re.compile(r"\s*(\\[A-Za-z]+|[\d.]+|\w)([_^]\w)?\s*")


@lru_cache(maxsize=512)
def to_unicode(latex: str) -> str:
    """What cannot be converted faithfully is shown as it was written."""
    converter, known_macros = _converter()
    text = re.sub(
        r"\\(left|right|displaystyle|limits|[bB]igg?[lr]?|boxed|operatorname)(?![A-Za-z])", "", latex
    )
    if len(latex) > _LONGEST or any(
        known_macros(name) is None for name in set(re.findall(r"\\([A-Za-z]+)", text)) - _BUILT_IN
    ):
        return latex
    text = re.sub(r"(?<!\\)%", r"\\%", text).replace("\n", " ")
    for _ in range(3):  # fractions inside fractions
        text = _FRACTION.sub(lambda fraction: f"{_bracketed(fraction[1])}/{_bracketed(fraction[2])}", text)
    try:
        text = converter.latex_to_text(_SCRIPT.sub(_script, text))
    except Exception:  # the library fails in many ways on half a formula
        return latex
    text = _OPERATOR.sub(r" \g<0> ", text)
    return "\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip()) or latex


def _bracketed(term: str) -> str:
    return f"{{{term}}}" if _SIMPLE.fullmatch(term) else f"({term})"


def _script(found: re.Match[str]) -> str:
    body, glyphs = (found[2] or found[3] or "").strip(), _SCRIPTS[found[1]]
    if all(character in glyphs for character in body.replace(" ", "")):
        return "{" + "".join(glyphs[character] for character in body.replace(" ", "")) + "}"
    return found[1] + _bracketed(_SCRIPT.sub(_script, body))


@cache
def _converter() -> tuple[Any, Any]:
    from pylatexenc.latex2text import LatexNodes2Text

    logging.getLogger("pylatexenc").disabled = True
    logging.getLogger("pylatexenc").addHandler(logging.NullHandler())  # or it would print over the screen
    converter = LatexNodes2Text(strict_latex_spaces={"between-latex-constructs": True})
    return converter, converter.latex_context.get_macro_spec
