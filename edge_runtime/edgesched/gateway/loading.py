"""From settings to a site: its bundles, its period and its budget."""

import warnings
from dataclasses import dataclass, replace

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.gateway.groups import GroupSettings
from edgesched.gateway.refusals import check_bundle
from edgesched.gateway.settings import Settings
from edgesched.model.budgets import parse_budget
from edgesched.site import Site
from edgesched.watch.unknown_assets import NoLevelsWarning


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    groups: list[tuple[GroupSettings, Bundle]]
    site: Site
    period: float
    trained_budget: float | None  # of all assets, for a step of the model

    @property
    def hashes(self) -> list[str]:
        return [bundle.sha256 for _, bundle in self.groups]

    @property
    def share_of_step(self) -> float:
        """A budget is a rate in real time, so steps that come faster than the model's each get less of it."""
        return min(self.period / self.site.step_seconds, 1.0) if self.settings.is_real and self.period else 1.0

    def set_budget(self, requested: float | str | None) -> None:
        """The requested one, else that of the settings, else the bundles' own. Raises InputError."""
        seconds = self.period if self.settings.is_real and self.period else self.site.step_seconds
        if requested is not None:
            self.site.squeeze(parse_budget(requested, seconds))
        elif self.settings.budget is not None:
            self.site.budget = parse_budget(self.settings.budget, seconds)
        elif self.trained_budget is not None and self.share_of_step < 1:
            try:
                self.site.squeeze(self.trained_budget * self.share_of_step)
            except InputError as error:
                raise InputError(f"{error} --period {self.period:g} made it smaller; give --budget.") from None
        elif self.site.budget != self.trained_budget:
            self.site.budget = self.trained_budget

    def describe(self) -> str:
        bundles = {bundle.sha256: bundle for _, bundle in self.groups}.values()
        return " and ".join(
            f"{each.origin} (model {each.model.name}, filter {each.contents.filter_name}, sha256 {each.sha256[:12]})"
            for each in bundles
        )


def load_site(settings: Settings) -> Loaded:
    groups = settings.groups()
    named = dict.fromkeys(group.bundle for group in groups)
    bundles = {each: each if isinstance(each, Bundle) else Bundle.load(each) for each in named}
    for bundle in bundles.values():
        check_bundle(settings, bundle)
    if (
        settings.assets is None
        and not settings.is_real
        and (count := bundles[settings.bundle].contents.choices.assets) > 1
    ):
        return load_site(replace(settings, assets=count))  # a bundle is best shown on the site that it was trained for
    with warnings.catch_warnings(action="ignore", category=NoLevelsWarning):  # the introduction says it
        site = Site(
            {asset: bundles[group.bundle] for group in groups for asset in group.assets},
            weights={asset: group.weight for group in groups for asset in group.assets},
            seed=settings.seed or 0,
        )
    pairs = [(group, bundles[group.bundle]) for group in groups]
    loaded = Loaded(settings, pairs, site, settings.period_for(pairs[0][1].model), site.budget)
    loaded.set_budget(None)
    return loaded
