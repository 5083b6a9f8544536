"""Changes each option that a model lacks to the nearest that it has, and says what was changed."""

from collections.abc import Sequence

from msgspec.structs import replace

from tether_tui.core.request import EFFORTS, Effort, ModelInfo, Options


def fit_options(asked: Options, model: ModelInfo) -> tuple[Options, list[str]]:
    effort, changes = _fit_effort(asked.effort, model)
    thinks = effort != "none" and bool(effort or model.thinks_unasked)
    lacks = set(model.lacks)
    only_while_thinking = thinks and "sampling_while_thinking" in lacks
    if "sampling" in lacks or only_while_thinking:
        lacks |= {"temperature", "top_p"}
    options, blank = replace(asked, effort=effort), Options()
    if asked.max_tokens and model.max_output and asked.max_tokens > model.max_output:
        options = replace(options, max_tokens=model.max_output)
        changes.append(f"{model.id} writes at most {model.max_output:,} tokens, so that is the limit.")
    sampling = " while it thinks" if only_while_thinking else ""
    has_temperature = asked.temperature is not None and "temperature" not in lacks
    for name, is_lacking, words in (
        ("temperature", "temperature" in lacks, f"a temperature{sampling}"),
        ("top_p", "top_p" in lacks, f"top_p{sampling}"),
        ("top_p", "top_p_with_temperature" in lacks and has_temperature, "top_p with a temperature"),
        ("stop", "stop" in lacks, "stop sequences"),
        ("web_search", model.web_search is False, "web search"),
        ("schema", "schema" in lacks, "schemas, except as an instruction"),
    ):
        if is_lacking and getattr(options, name) != getattr(blank, name):
            options = replace(options, **{name: getattr(blank, name)})
            changes.append(f"{model.id} does not take {words}, so Tether goes without.")
    return options, changes


def nearest_effort(wanted: Effort, levels: Sequence[Effort]) -> Effort | None:
    """Of two that are as near, the higher. Asking for some thinking never switches it off."""
    candidates = [level for level in levels if level != "none" or wanted == "none"]

    def distance(level: Effort) -> tuple[int, int]:
        return abs(EFFORTS.index(level) - EFFORTS.index(wanted)), -EFFORTS.index(level)

    return min(candidates, key=distance, default=None)


def _fit_effort(wanted: Effort | None, model: ModelInfo) -> tuple[Effort | None, list[str]]:
    if wanted is None or (wanted == "none" and model.thinking is False):
        return None, []
    if "thinking" in model.lacks:
        return None, [f"{model.id} does not take thinking settings, so Tether goes without."]
    effort = wanted if model.efforts is None else nearest_effort(wanted, model.efforts)
    if effort == wanted:
        return effort, []
    problem = "cannot stop thinking" if wanted == "none" else f"has no effort called {wanted}"
    return effort, [f"{model.id} {problem}, so Tether uses {effort or 'its default'}."]
