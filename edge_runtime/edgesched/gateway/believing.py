"""From a link's reply to the readings that a site may be given."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from edgesched.arrays import Value
from edgesched.links.base import Delivery, Reply
from edgesched.site import Site

UNASKED, WARMING = "unasked:", "warming:"
_LINK_FLAGS = {Delivery.LOST: "no_reply", Delivery.CLOSED: "link_down"}  # in case a link sets none itself


class Sifted(NamedTuple):
    readings: Mapping[str, Value]  # those that were asked for and warm, or that come by themselves
    flags: tuple[str, ...]  # for the rest


def report_failures(site: Site, asset: str, sensors: Sequence[str], reply: Reply) -> tuple[str, ...]:
    """Tell the site which of the chosen sensors were not reached, or had lost power. Gives the flags for that."""
    if reply.delivery is Delivery.ANSWERED and not (reply.undelivered or reply.power_lost or reply.unpowered):
        return ()
    by_delivery = {how: [name for name in sensors if reply.delivery_of(name) is how] for how in Delivery}
    for how, names in by_delivery.items():
        if how is not Delivery.ANSWERED and names:
            site.unanswered(asset, names, sent=how is Delivery.LOST)
        if cut := [name for name in names if reply.lost_power(name)]:
            site.power_lost(asset, cut, powered_again=how is Delivery.ANSWERED)
    return tuple(flag for how, flag in _LINK_FLAGS.items() if by_delivery[how] or reply.delivery is how)


def sift(site: Site, asset: str, sensors: Sequence[str], reply: Reply, powered_for: int | None) -> Sifted:
    """In shadow mode, `powered_for` is the steps in a row for which all of the asset's sensors have been on."""
    readings, welcome = reply.readings, site.ready(asset)
    if list(readings) == welcome:
        return Sifted(readings, ())
    model = site.find(asset)[0].bundle.model
    welcome += (model.sensors[index].name for index in model.schedule.passive)
    welcome += filter(model.sensor_index.__contains__, reply.pushed)
    believed = {name: readings[name] for name in welcome if name in readings}
    others = [name for name in readings if name not in believed]
    if powered_for is None:
        return Sifted(believed, tuple((WARMING if name in sensors else UNASKED) + name for name in others))
    cold = (each.name for each in model.sensors if each.warmup >= powered_for)
    return Sifted(believed, tuple(WARMING + name for name in cold if name in others))
