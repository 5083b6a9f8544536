import random
import re
from fractions import Fraction
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.drawing import all_copied, drawn, rows, viewing
from tether_tui.render import maths
from tether_tui.render.rows import width_of_spans


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\frac{1}{2}mv^2", "(1/2)mv²"),
        (r"2\frac{1}{2} + 2\frac{3}{11}", "2½ + 2 ³⁄₁₁"),
        (r"6 \div \frac{1}{2}", "6 ÷ (1/2)"),
        (r"\frac{a}{b}\frac{c}{d}", "(a/b)(c/d)"),
        (r"x = \frac{a}{b} \cdot c", "x = a/b · c"),
        (r"\frac{\sin x}{x} + \frac{1}{2x} + \frac12", "(sin x)/x + 1/(2x) + 1/2"),
        (r"25\,^\circ\text{C} + f\,'(x)", "25 °C + f ′(x)"),
        (r"\frac{a}{b}^2", "(a/b)²"),
        (r"\sqrt[3]{x} + \sqrt{2}x + \sqrt{x^2} + 2\sqrt[n]{x}", "∛x + √(2)x + √(x²) + 2(ⁿ√x)"),
        (r"\overline{AB} \cdot \overrightarrow{AB}", "A̅B̅ · A̅B⃗"),
        (r"\|x\| - |-x|", "‖x‖ - |-x|"),
        (r"\text{max_len}_2", "max_len₂"),
        (r"x_b^2 y + e^{i\pi}", "x_b^2 y + e^(iπ)"),
        (r"90^\circ + f'(x) + 5% + 1{,}5", "90° + f′(x) + 5% + 1,5"),
        (r"\neg a \land b \implies \gcd(a, b)", "¬a ∧ b ⇒ gcd(a, b)"),
        (r"\lfloor x\rfloor + \lVert y\rVert", "⌊x⌋ + ‖y‖"),
        (r"\binom{n}{k} \pmod{7}", "C(n, k) (mod 7)"),
        (r"a \not\in \mathbb{R}^n, \mathbf{v}", "a ∉ ℝⁿ, 𝐯"),
        (r"\begin{vmatrix} a & -b \\ c - d & e \end{vmatrix}", "|a, -b; c - d, e|"),
        (r"\begin{cases} 1 & x>0 \\ 0, & \text{otherwise} \end{cases}", "{1, x > 0; 0, otherwise}"),
        (r"\text{if $x^2$ is {big}}", "if x² is big"),
        *((same, same) for same in ("2 + xy", "2 sin(x)", "3 mod 4", "0 < x < max", "(0, 1[", "(0, 1]")),
    ],
)
def test_a_formula_on_a_line_keeps_its_meaning(latex, expected):
    assert drawn(rf"\({latex}\)") == expected


def arithmetic(rng, depth):
    """Some LaTeX, and its value."""
    if not depth:
        return str(number := rng.randint(1, 9)), Fraction(number)
    (left, a), (right, b) = arithmetic(rng, rng.randrange(depth)), arithmetic(rng, rng.randrange(depth))
    fraction = rf"\frac{{{left}}}{{{right}}}"
    return rng.choice(
        [
            (fraction, a / b),
            (f"{left} + {right}", a + b),
            (rf"7 \div {fraction}", 7 / (a / b)),
            (rf"7 / {fraction} \times 3", 7 / (a / b) * 3),
            (rf"{fraction}^2", (a / b) ** 2),
        ]
    )


def test_arithmetic_on_a_line_has_the_value_of_its_latex():
    for seed in range(300):
        latex, value = arithmetic(random.Random(seed), 4)
        line = maths.on_one_line(f"${latex}$").replace("÷", "/").replace("×", "*")
        assert eval(re.sub(r"\d", r"Fraction(\g<0>)", line).replace("²", "**2")) == value, latex


PICTURES = {
    r"x = \frac{-b \pm \sqrt{b^2-4ac}}{2a}": """
                   ________
             -b ± √b² - 4ac
        x = ────────────────
                   2a""",
    r"\begin{vmatrix} 11 & -12 \\ 21 & 22 \\ 1 & 2 \end{vmatrix} = 0": """
        │ 11  -12 │
        │ 21   22 │ = 0
        │  1    2 │""",
    r"f(x) = \begin{cases} 1 & x > 0 \\ -1 & \text{otherwise} \end{cases}": """
               ⎧ 1   x > 0
        f(x) = ⎨
               ⎩ -1  otherwise""",
    r"\begin{aligned} (a+b)^2 &= a^2 \\ &\quad + 2ab \end{aligned}": """
        (a + b)² = a²
                  + 2ab""",
    r"\lim_{n \to \infty} \sum_{k=1}^{n} k": """
             n
        lim  ∑  k
        n→∞ k=1""",
    r"\boxed{\frac{a}{b}^2}": """
        ┌──────┐
        │ ⎛a⎞² │
        │ ⎜─⎟  │
        │ ⎝b⎠  │
        └──────┘""",
    r"\overrightarrow{AB} = \underbrace{1 + 1}_{n}": """
        ─→
        AB = 1 + 1
             ╰───╯
               n""",
}


@pytest.mark.parametrize("around", ["$${}$$", "\\[ {} \\]", "$$\n{}\n$$", "\\[\n{}\n\\]"])
@pytest.mark.parametrize("latex", PICTURES)
def test_a_displayed_formula_has_two_dimensions(latex, around):
    assert dedent(drawn(around.format(latex))) == dedent(PICTURES[latex].strip("\n"))


def test_a_tall_formula_leaves_its_sentence_and_a_flat_one_stays_in_it():
    assert drawn(r"So $$x^2$$ is \[ \frac{1}{2} \] now") == "So x² is\n  1\n  ─\n  2\nnow"
    assert drawn("\\[\nx^2\n\\] if so") == "x² if so"


def test_a_wide_formula_is_broken_before_a_relation():
    text = drawn(r"$$\frac{1111}{2} + 3333 = \frac{4444}{5} + 6666$$", 22)
    assert [line.strip() for line in text.splitlines() if "─" in line] == ["──── + 3333", "= ──── + 6666"]


@pytest.mark.parametrize(
    "source",
    [
        r"$\madeup{x}$",
        r"$$\frac{a}$$",
        r"$x^2^3$",
        r"$\underbrace{a}_n$",
        r"\(\begin{foo}a\end{foo}\)",
        r"$\left(a$",
    ],
)
def test_what_cannot_be_drawn_truly_is_shown_as_it_was_written(source):
    assert drawn(source) == source


def test_half_a_block_of_maths_is_shown_as_it_was_written():
    assert drawn("$$\n\\frac{a*b*c}{", is_finished=False) == "$$\n\\frac{a*b*c}{"


def test_copying_gives_the_latex_once_for_each_formula():
    text = "So $x^2 + y^2 + z^2 + w^2$ is\n\n$$\\frac{1}{2}$$\n\n$$\\frac{1}{2}$$\n\nas $a$ $a$."
    assert all_copied(viewing(text, width=14)) == text


FRAGMENTS = [
    *"x1{}^_&()[]|' ", "\\\\", "\x1b", "你", r"\frac", r"\sqrt", r"\left(", r"\right)", r"\sum", r"\int", r"\text",
    r"\bar", r"\cancel", r"\not", r"\big", r"\over", r"\hline", r"\boxed", r"\underbrace", r"\xrightarrow", "{}",
    r"\begin{cases}", r"\end{cases}", r"\begin{array}{c|c}a&b\\c\end{array}", r"\frac{a}{b}", "{a+b}", "=", "-",
    r"\,", "~", r"\quad", r"\!", r"\limits", r"\mod", r"\binom", r"\overset", r"\mathbf", "^2", "_i",
]  # fmt: skip


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map(" ".join), st.integers(12, 60))
def test_any_formula_is_drawn_within_the_width(latex, width):
    assert all(width_of_spans(row.spans) <= width for row in rows(f"$${latex}$$ and ${latex}$", width))


@pytest.mark.parametrize("opener", ["{", "(", r"\sqrt", r"\left(", "x^{", r"\text{$"])
def test_a_formula_nested_without_end_is_not_an_error(opener):
    assert "end" in drawn(f"$${opener * 400} end{')' * 400}$$", 5000)
