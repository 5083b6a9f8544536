"""Finds the model that a person means by a part of its name."""

from itertools import chain

from tether_tui.core.errors import UsageError
from tether_tui.core.request import models_matching
from tether_tui.core.text import one_line
from tether_tui.llm.catalog import Catalog

_SHOWN_CANDIDATES = 12


async def find_by_name(catalog: Catalog, words: str) -> str:
    """The id of the one model that matches, or `words` unchanged if none does."""
    remembered = {name: catalog.recently_listed(provider) for name, provider in catalog.providers.items()}
    statuses = await catalog.survey(lambda provider: not remembered[provider.name])
    ids = [*(model.id for status in statuses for model in status.models), *chain(*remembered.values())]
    if not (matches := models_matching(words, ids)):  # it may have come out since the listing
        statuses += await catalog.survey(lambda provider: bool(remembered[provider.name]))
        matches = models_matching(words, (model.id for status in statuses for model in status.models))
    if len(matches) > 1:
        lines = [f"  {one_line(match)}" for match in matches[:_SHOWN_CANDIDATES]]
        if len(matches) > len(lines):
            lines.append(f"  and {len(matches) - len(lines)} more, which `tether models` lists")
        raise UsageError(f"{len(matches)} models match {words!r}. Name one of them:", "\n".join(lines))
    unreached = [one for one in statuses if one.problem and not catalog.providers[one.name].is_probed]
    if not matches and unreached:
        problems = "\n".join(f"{status.name}: {status.problem}" for status in unreached)
        raise UsageError(
            f"No model has {words!r} in its name, but some providers could not be asked.", problems
        )
    return matches[0] if matches else words
