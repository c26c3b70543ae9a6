"""Giving a site what was known under its earlier bundles. Assets, variables, sensors and alarms are matched by name."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from edgesched.errors import InputError
from edgesched.gateway.problems import listed
from edgesched.gateway.stepper import News
from edgesched.site import Site
from edgesched.step.snapshots import Snapshot

BELIEF_RESET = "belief_reset"


def _lost_alarms(snapshots: Mapping[str, Snapshot], site: Site) -> Iterator[tuple[str, str, bool]]:
    """Asset, alarm, and whether it stood raised, for each that the site lacks."""
    kept = {asset: [each.name for each in group.bundle.model.alarms] for group in site.groups for asset in group.names}
    for asset, snapshot in snapshots.items():
        yield from (
            (asset, name, each.is_raised) for name, each in snapshot.alarms.items() if name not in kept.get(asset, ())
        )


def _lost_while_raised(snapshots: Mapping[str, Snapshot], site: Site) -> str:
    return listed([f"{asset} {name}".strip() for asset, name, is_raised in _lost_alarms(snapshots, site) if is_raised])


def check_raised_alarms_stay(snapshots: Mapping[str, Snapshot], site: Site) -> None:
    if lost := _lost_while_raised(snapshots, site):
        raise InputError(f"It lacks an alarm that is raised: {lost}. To remove the alarm anyway, send SIGUSR1.")


def restore(site: Site, snapshots: Mapping[str, Snapshot]) -> list[str]:
    """Returns the assets whose belief was of another model. They start afresh, but keep their alarms and health."""
    usable, reset = dict(snapshots), []
    for group in site.groups:
        belief_filter = group.assets.filter
        for asset in filter(snapshots.__contains__, group.names):
            try:
                belief_filter.load(snapshots[asset].belief)
            except InputError:
                (fresh,) = belief_filter.save(belief_filter.loosen(belief_filter.start(1)))
                usable[asset] = replace(snapshots[asset], belief=fresh)
                reset.append(asset)
    site.restore(usable)
    return reset


def hand_over(site: Site, snapshots: Mapping[str, Snapshot]) -> tuple[News, list[str]]:
    """Restore the site. Gives what the next step must log, and notes for the operator."""
    reset, gone = restore(site, snapshots), [asset for asset in snapshots if asset not in site.assets]
    news = News(by_asset=dict.fromkeys(reset, (BELIEF_RESET,)), removed=dict.fromkeys(gone, ()))
    for asset, name, is_raised in _lost_alarms(snapshots, site):
        news.add(News(by_asset={asset: (f"alarm_removed:{name}",) * is_raised}, removed={asset: (name,)}))
    notes = [f"The model is another, so the belief starts afresh{f' for {listed(reset)}' * any(reset)}."] * bool(reset)
    for title, names in (
        ("New assets", listed([asset for asset in site.assets if asset not in snapshots])),
        ("Removed assets", listed(gone)),
        ("ALARM removed while it was raised", _lost_while_raised(snapshots, site)),
    ):
        if names:
            notes.append(f"{title}: {names}.")
    return news, notes
