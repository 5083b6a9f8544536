import pytest

from tether_tui.config.themes import load_theme, theme_files, theme_for_terminal
from tether_tui.core.errors import UsageError

INKS = (
    "text",
    "muted",
    "accent",
    "success",
    "warning",
    "error",
    "keyword",
    "string",
    "number",
    "function",
    "type",
)


def contrast(*colours):
    def luminance(colour):
        channels = (int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5))
        linear = (
            value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels
        )
        return sum(weight * value for weight, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_every_shipped_theme_meets_wcag_aa_on_every_background(tmp_path):
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    themes = {name: load_theme(path) for name, path in theme_files(tmp_path).items() if name != "terminal"}
    too_faint = [
        (name, ink, ground)
        for name, theme in themes.items()
        for ink in INKS
        for ground in ("background", "surface", "selection")
        if contrast(getattr(theme, ink), getattr(theme, ground)) < 4.5
    ]
    assert (len(themes), too_faint) == (6, [])


@pytest.mark.parametrize(
    ("background", "text", "painted"),
    [
        ((255, 255, 255), "#22262d", "default"),
        ((253, 246, 227), "#22262d", "default"),
        ((0, 0, 0), "#dde1e8", "default"),
        ((48, 10, 36), "#dde1e8", "default"),
        ((90, 90, 200), "#dde1e8", "#14161b"),  # no ink can be read on it
        (None, "#dde1e8", "#14161b"),
    ],
)
def test_the_automatic_theme_uses_the_terminals_background_where_text_is_readable_on_it(
    background, text, painted
):
    theme = theme_for_terminal(background)
    assert (theme.text, theme.background) == (text, painted)
    assert all(contrast(getattr(theme, ink), theme.surface) >= 4.5 for ink in INKS)


def test_a_users_theme_needs_only_what_it_changes(tmp_path):
    (tmp_path / "Mine.TOML").write_bytes(b'\xef\xbb\xbfextends = "Light"\r\naccent = "#A0B"\r\n')
    files = theme_files(tmp_path)
    assert (load_theme(files["mine"]).accent, load_theme(files["mine"]).text) == (
        "#aa00bb",
        load_theme(files["light"]).text,
    )
    files["mine"].write_text('accent = "teal-ish"')
    with pytest.raises(UsageError, match=r"Mine\.TOML: `accent` is 'teal-ish'"):
        load_theme(files["mine"])
