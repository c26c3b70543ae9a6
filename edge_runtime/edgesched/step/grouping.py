"""Sorting a site's assets by their bundle, and the limits on a site."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from numbers import Real

from edgesched.bundle import Bundle
from edgesched.errors import InputError, unknown_name

MOST_ASSETS = 100_000
MOST_BELIEF_BYTES = 1 << 30


def distinct_names(assets: Iterable[str]) -> list[str]:
    """No more are taken than it needs to see that there are too many."""
    if isinstance(assets, str | int):
        raise InputError('assets takes a list of names, such as ["p1", "p2"].')
    names = list(islice(assets, MOST_ASSETS + 1))
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"The asset {name!r} is named twice. Give each its own name.")
    return names


def assets_by_bundle(assets: Mapping[str, Bundle], weights: Mapping[str, float]) -> list[tuple[Bundle, list[str]]]:
    """The assets of each bundle. A site that is past a limit is refused before anything is built."""
    if not isinstance(assets, Mapping) or not all(isinstance(each, Bundle) for each in assets.values()):
        raise InputError('Site takes {asset: Bundle.load("pump.msgpack")}. For a list of like assets, use Site.load.')
    if not isinstance(weights, Mapping):
        raise InputError('weights takes a weight by asset, such as {"p1": 3}.')
    if not 0 < len(assets) <= MOST_ASSETS:
        raise InputError(f"A site has 1 to {MOST_ASSETS:,} assets. Split a larger one among several gateways.")
    found: dict[str, tuple[Bundle, list[str]]] = {}
    for name, bundle in assets.items():
        if not isinstance(name, str):
            raise InputError(f"An asset's name must be text, not {name!r}.")
        found.setdefault(bundle.sha256, (bundle, []))[1].append(name)
    for name, weight in weights.items():
        if name not in assets:
            raise InputError(f"weights: {unknown_name('asset', name, islice(assets, 1000))}")
        if not (isinstance(weight, Real) and 0 < float(weight) <= 1e9):
            raise InputError(f"The weight of {name} is {weight!r}; it must be above 0, and at most 1e9.")
    if len({bundle.model.step_seconds for bundle, _ in found.values()}) > 1:
        steps = ", ".join(f"{bundle.origin} has {bundle.model.step_seconds:g} s" for bundle, _ in found.values())
        raise InputError(f"A site's bundles must have the same step, but {steps}.")
    size = sum(len(names) * bundle.contents.engine.belief_bytes(bundle.model) for bundle, names in found.values())
    if size > MOST_BELIEF_BYTES and len(assets) > 1:
        raise InputError(
            f"The beliefs of these {len(assets):,} assets would take {size >> 20:,} MiB, and the limit is "
            f"{MOST_BELIEF_BYTES >> 20:,}. Use a smaller model, or split the site among several gateways."
        )
    return list(found.values())
