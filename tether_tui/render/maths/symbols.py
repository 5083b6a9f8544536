"""The characters that LaTeX's commands stand for."""

import unicodedata
from functools import cache

from tether_tui.render.maths.nodes import Atom, AtomKind

# Pairs of a command and what it is drawn as.
_PAIRS: dict[AtomKind, str] = {
    "ordinary": """
        alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ vartheta ϑ iota ι kappa κ
        varkappa ϰ lambda λ mu μ nu ν xi ξ omicron ο pi π varpi ϖ rho ρ varrho ϱ sigma σ varsigma ς tau τ
        upsilon υ phi ϕ varphi φ chi χ psi ψ omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ
        Upsilon Υ Phi Φ Psi Ψ Omega Ω infty ∞ partial ∂ nabla ∇ hbar ℏ ell ℓ aleph ℵ beth ℶ wp ℘ Re ℜ Im ℑ
        imath ı jmath ȷ forall ∀ exists ∃ nexists ∄ neg ¬ lnot ¬ emptyset ∅ varnothing ∅ top ⊤ bot ⊥
        angle ∠ measuredangle ∡ triangle △ square □ Box □ blacksquare ■ Diamond ◇ diamondsuit ♢ heartsuit ♡
        clubsuit ♣ spadesuit ♠ bigstar ★ checkmark ✓ flat ♭ sharp ♯ natural ♮ prime ′ dagger † ddagger ‡
        degree ° textdegree ° ldots … dots … dotsc … dotsb ⋯ dotsm ⋯ cdots ⋯ vdots ⋮ ddots ⋱ S § pounds £
        euro € backslash \\ textbackslash \\ vert | Vert ‖ | ‖ $ $ % % & & # # _ _ complement ∁ AA Å""",
    "binary": """
        times × cdot · cdotp · div ÷ pm ± mp ∓ ast ∗ star ⋆ circ ∘ bullet • cap ∩ cup ∪ sqcap ⊓ sqcup ⊔
        uplus ⊎ setminus ∖ smallsetminus ∖ wedge ∧ land ∧ vee ∨ lor ∨ veebar ⊻ oplus ⊕ ominus ⊖ otimes ⊗
        oslash ⊘ odot ⊙ diamond ⋄ ltimes ⋉ rtimes ⋊ boxplus ⊞ boxtimes ⊠ bigtriangleup △ wr ≀""",
    "relation": """
        le ≤ leq ≤ leqslant ≤ ge ≥ geq ≥ geqslant ≥ lt < gt > ne ≠ neq ≠ ll ≪ gg ≫ lesssim ≲ gtrsim ≳
        nleq ≰ ngeq ≱ approx ≈ sim ∼ nsim ≁ simeq ≃ cong ≅ ncong ≇ equiv ≡ asymp ≍ doteq ≐ triangleq ≜
        coloneqq ≔ propto ∝ prec ≺ succ ≻ preceq ⪯ succeq ⪰ in ∈ notin ∉ ni ∋ subset ⊂ supset ⊃ subseteq ⊆
        supseteq ⊇ subsetneq ⊊ supsetneq ⊋ nsubseteq ⊈ sqsubseteq ⊑ mid ∣ nmid ∤ parallel ∥ nparallel ∦
        perp ⊥ vdash ⊢ dashv ⊣ models ⊨ vDash ⊨ bowtie ⋈ triangleleft ◁ trianglelefteq ⊴ therefore ∴
        because ∵ to → rightarrow → gets ← leftarrow ← leftrightarrow ↔ longrightarrow → longleftarrow ←
        longleftrightarrow ↔ Rightarrow ⇒ implies ⇒ Longrightarrow ⇒ Leftarrow ⇐ impliedby ⇐
        Longleftarrow ⇐ Leftrightarrow ⇔ iff ⇔ Longleftrightarrow ⇔ nRightarrow ⇏ mapsto ↦ longmapsto ↦
        hookrightarrow ↪ twoheadrightarrow ↠ leadsto ⇝ rightsquigarrow ⇝ rightleftharpoons ⇌ uparrow ↑
        downarrow ↓ updownarrow ↕ Uparrow ⇑ Downarrow ⇓ nearrow ↗ searrow ↘ swarrow ↙ nwarrow ↖""",
    "open": "{ { lbrace { lbrack [ langle ⟨ lfloor ⌊ lceil ⌈ lvert | lVert ‖ llbracket ⟦",
    "close": "} } rbrace } rbrack ] rangle ⟩ rfloor ⌋ rceil ⌉ rvert | rVert ‖ rrbracket ⟧",
    "punctuation": "colon :",
    "large": """
        sum ∑ prod ∏ coprod ∐ bigcup ⋃ bigcap ⋂ bigsqcup ⨆ bigvee ⋁ bigwedge ⋀ bigoplus ⨁ bigotimes ⨂""",
    "integral": "int ∫ iint ∬ iiint ∭ oint ∮",
}
_FUNCTIONS = """sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth log ln lg exp
    det dim ker deg arg gcd lcm hom Pr"""
WITH_LIMITS = {"lim", "limsup", "liminf", "max", "min", "sup", "inf", "argmax", "argmin"}
_SPACES = {
    " ": " ", "\n": " ", ",": " ", ":": " ", ";": " ", ">": " ", "space": " ",
    "enspace": " ", "thinspace": " ", "quad": "  ", "qquad": "    ", "hfill": "  ",
}  # fmt: skip


def _table() -> dict[str, Atom]:
    table = {name: Atom(name, "function") for name in (*_FUNCTIONS.split(), *WITH_LIMITS)}
    table |= {name: Atom(spaces, "space") for name, spaces in _SPACES.items()}
    for kind, pairs in _PAIRS.items():
        words = pairs.split()
        table |= {name: Atom(text, kind) for name, text in zip(words[::2], words[1::2], strict=True)}
    return table


COMMANDS = _table()
CHARACTERS = {
    **{atom.text: atom for atom in COMMANDS.values() if not atom.text.isascii()},
    **{character: Atom(character, "binary") for character in "+-−*"},
    **{character: Atom(character, "relation") for character in "=<>:"},
    **{character: Atom(character, "open") for character in "(["},
    **{character: Atom(character, "close") for character in ")]"},
    **{character: Atom(character, "punctuation") for character in ",;"},
    "‖": Atom("‖"),
    "~": Atom(" ", "space"),
}
_RAISED = str.maketrans(
    "0123456789+-−=()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUVW∘⊤∗",
    "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂ°ᵀ*",
) | {ord(character): ord(character) for character in "′*†°"}
_LOWERED = str.maketrans("0123456789+-−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ")


def raised(text: str) -> str | None:
    """None unless Unicode has a superscript for every character."""
    return text.translate(_RAISED) if all(ord(character) in _RAISED for character in text) else None


def lowered(text: str) -> str | None:
    return text.translate(_LOWERED) if all(ord(character) in _LOWERED for character in text) else None


@cache
def in_alphabet(character: str, alphabet: str) -> str:
    """`in_alphabet("R", "DOUBLE-STRUCK")` is ℝ. A character that the alphabet lacks stays as it is."""
    name = unicodedata.name(character, "").replace("LATIN ", "").replace("GREEK ", "").replace("LETTER ", "")
    if character.isdigit() and alphabet == "BOLD":  # a bold number is the same number
        return character
    # Letters that Unicode had before it had whole alphabets go by their older names.
    for prefix in (f"MATHEMATICAL {alphabet}", alphabet.replace("FRAKTUR", "BLACK-LETTER")):
        try:
            return unicodedata.lookup(f"{prefix} {name}")
        except KeyError:
            continue
    return character
