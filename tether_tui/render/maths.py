"""LaTeX as Unicode."""

import logging
import re
from functools import cache, lru_cache
from typing import Any

_LONGEST = 2000
_SCRIPTS = {
    "^": dict(zip("0123456789+-−=()abcdefghijklmnoprstuvwxyzT",
                  "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ", strict=True)),
    "_": dict(zip("0123456789+-−=()aehijklmnoprstuvx",
                  "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)),
}  # fmt: skip
# What the library does not know, or drops.
_SYMBOLS = {
    r"\implies": "⇒", r"\iff": "⇔", r"\neg": "¬", r"\land": "∧", r"\lor": "∨", r"\|": "‖",
    r"\gcd": "gcd", r"\det": "det", r"\dim": "dim", r"\arg": "arg", r"\Pr": "Pr",
    r"\mod": " mod ", r"\bmod": " mod ",
    r"^\circ": "°", r"^{\circ}": "°", r"^\prime": "′", r"^{\prime}": "′",
}  # fmt: skip
_SYMBOL = re.compile(r"\\\\|\^\\(?:circ|prime)\b|\^\{\\(?:circ|prime)\}|\\[A-Za-z]+|\\\|")
_AFTER_OPENER = re.compile(r"(\\(?:l[Vv]ert|lfloor|lceil|langle)) +")
_BEFORE_CLOSER = re.compile(r" +(?=\\(?:r[Vv]ert|rfloor|rceil|rangle))")
_ROW_END = re.compile(r"\\\\(?:\[\d\w*\])?")
_CASES = re.compile(r"(?s)\\begin\{cases\}(.*?)\\end\{cases\}")
_SIZING = re.compile(
    r"\\(?:(?:left|right)\.|(?:left|right|displaystyle|limits|[bB]igg?[lr]?|boxed|operatorname)(?![A-Za-z]))"
)
_LOSES_MEANING = re.compile(r"\\sqrt\s*\[|\\(?:overline|underline|overbrace|underbrace|cancel)(?![A-Za-z])")
_ROOTS = {"3": "∛", "4": "∜"}
_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_SCRIPT = re.compile(rf"(?<!\\)([_^])(?:{_GROUP}|([A-Za-z0-9]))")
_ROOT = re.compile(rf"\\sqrt\s*\[([34])\]\s*{_GROUP}")
_WORDS = re.compile(r"\\text(?:tt|rm|it|bf)?\{[^{}]*\}")
_FRACTION = re.compile(rf"\\[dt]?frac\s*{_GROUP}\s*{_GROUP}")
# A factor straight after a fraction, which must not look like part of its denominator.
_FACTOR = re.compile(r"\s*(?:[\w(^{]|\\(?!cdot|times|pm|[lgn]eq?\b|approx|to\b|q?quad|end|text)[A-Za-z])")
_OPERATOR = re.compile("[≤≥≠≈≡→⇒⇔×∈]")
_BUILT_IN = {"begin", "end", "dfrac", "tfrac"}
_SIMPLE = re.compile(r"\s*(\\[A-Za-z]+|[\d.]+|\w)([_^]\w)?\s*")


@lru_cache(maxsize=512)
def to_unicode(latex: str) -> str:
    """What cannot be converted faithfully is shown as it was written."""
    if len(latex) > _LONGEST:
        return latex
    text = _SIZING.sub("", latex)
    text = _SYMBOL.sub(_symbol, _AFTER_OPENER.sub(r"{\1}", _BEFORE_CLOSER.sub("", text)))
    text = _CASES.sub(_cases, text)
    text = re.sub(rf"\\binom\s*{_GROUP}\s*{_GROUP}", r"{C}(\1, \2)", text)
    text = re.sub(rf"\\pmod\s*{_GROUP}", r"(mod \1)", text)
    text = _ROOT.sub(lambda root: f"{{{_ROOTS[root[1]]}}}({root[2]})", text)
    if _LOSES_MEANING.search(text) or not _is_known(text):
        return latex
    text = re.sub(r"(?<!\\)%", r"\\%", text).replace("\n", " ")
    text = _WORDS.sub(lambda words: re.sub(r"(?<!\\)_", r"\\_", words[0]), text)
    for _ in range(3):  # fractions inside fractions
        text = _FRACTION.sub(_fraction, text)
    try:
        text = _converter().latex_to_text(_SCRIPT.sub(_script, text))
    except Exception:  # the library fails in many ways on half a formula
        return latex
    text = _OPERATOR.sub(r" \g<0> ", text)
    return "\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip()) or latex


def _is_known(text: str) -> bool:
    macros = set(re.findall(r"\\([A-Za-z]+)", text)) - _BUILT_IN
    return all(_converter().latex_context.get_macro_spec(name) is not None for name in macros)


def _symbol(found: re.Match[str]) -> str:
    return f"{{{_SYMBOLS[found[0]]}}}" if found[0] in _SYMBOLS else found[0]


def _cases(found: re.Match[str]) -> str:
    cases = (re.sub(r"[\s,]*&\s*", ", ", case.strip()) for case in _ROW_END.split(found[1]) if case.strip())
    return rf"\{{ {'; '.join(cases)} \}}"


def _fraction(found: re.Match[str]) -> str:
    text = f"{_bracketed(found[1])}/{_bracketed(found[2])}"
    before = found.string[: found.start()].rstrip()[-1:]
    touches_a_factor = before.isdigit() or before in ("}", "/") or _FACTOR.match(found.string, found.end())
    return f"({text})" if touches_a_factor else text


def _bracketed(term: str) -> str:
    return f"{{{term}}}" if _SIMPLE.fullmatch(term) else f"({term})"


def _script(found: re.Match[str]) -> str:
    sign, body = found[1], (found[2] or found[3] or "").strip()
    glyphs = [_SCRIPTS[sign].get(character, "") for character in body.replace(" ", "")]
    if all(glyphs):
        return "{" + "".join(glyphs) + "}"
    return sign + _bracketed(_SCRIPT.sub(_script, body))


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    logging.getLogger("pylatexenc").disabled = True
    logging.getLogger("pylatexenc").addHandler(logging.NullHandler())  # or it would print over the screen
    return LatexNodes2Text(strict_latex_spaces={"between-latex-constructs": True})
