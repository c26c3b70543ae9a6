"""What a run says as it starts."""

from collections.abc import Iterator

from edgesched.gateway.loading import Loaded
from edgesched.logs.assets import LONE
from edgesched.logs.lines import SIMULATED
from edgesched.watch.unknown_assets import levels_notes


def introduction(loaded: Loaded, source: str) -> Iterator[str]:
    settings, site, period = loaded.settings, loaded.site, loaded.period
    yield f"Loaded {loaded.describe()}."
    pace = f"a step every {period:g} s" if period else "unpaced"
    if source == SIMULATED and not settings.is_real:
        cause = "" if settings.simulate else "no --port, so "
        yield f"SIMULATED: {cause}these {settings.step_limit:,} steps use invented readings ({pace})."
    else:
        mismatch = f", though the model's step is {site.step_seconds:g} s" * (period != site.step_seconds)
        yield f"Reading sensors on {source}, {pace}{mismatch}."
    if LONE not in site.assets:
        budget = "no budget" if site.budget is None else f"one budget of {site.budget:.6g} a step"
        yield f"The site has {len(site.assets):,} asset{'s' * (len(site.assets) != 1)}, and {budget}."
    for group, bundle in loaded.groups if settings.is_real else ():
        yield from levels_notes(bundle.model, group.assets)
    if settings.shadow:
        yield "Shadow mode: every sensor is powered in every step, so the budget is suspended."
    elif settings.budget is None and site.budget is not None and loaded.share_of_step < 1:
        yield (
            f"The budget is {site.budget:.6g} a step, so that a day costs what it was trained to. "
            f"To spend in full at this pace, give --budget {loaded.trained_budget:.6g}."
        )
