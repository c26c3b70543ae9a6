"""`fit --state`: from labelled recordings to a model file."""

from collections.abc import Sequence
from dataclasses import replace

from edgesched_models.fitting.dataset import gather
from edgesched_models.fitting.labelled.channels import Channel
from edgesched_models.fitting.labelled.daily import with_daily
from edgesched_models.fitting.labelled.estimation import find_structure
from edgesched_models.fitting.labelled.findings import findings
from edgesched_models.fitting.labelled.regimes import describe
from edgesched_models.fitting.labelled.validation import validate
from edgesched_models.fitting.limits import with_limits
from edgesched_models.fitting.model_text import model_text
from edgesched_models.fitting.request import Draft, Request


def fit_labelled(request: Request, states: Sequence[str]) -> Draft:
    data = gather(request, states)
    request.tell("Measuring each sensor on held-out time.")
    structure = find_structure(data)
    model, validation = with_daily(structure.model(), data), validate(structure)
    model = replace(
        model,
        name=request.name,
        sensors=tuple(
            with_limits(replace(sensor, misfit_slack=slack), data)
            for sensor, slack in zip(model.sensors, validation.slacks, strict=True)
        ),
        schedule=replace(model.schedule, always=tuple(model.sensor_index[name] for name in data.always)),
    )
    found = findings(structure, validation)
    found["daily"] = [each.name for each in model.variables if each.daily is not None]
    preface = f"Fitted by `edgesched fit` to {len(data.labelled):,} labelled rows of {request.files}."
    remarks = [_remark(channel, found["sensors"][channel.name]["information"]) for channel in structure.channels]
    regimes = [describe(own, each.values) for own, each in zip(structure.regimes, model.variables, strict=True)]
    return Draft(model_text(model, preface, remarks, regimes), found)


def _remark(channel: Channel, information: float) -> str:
    if not channel.temper:
        return "It said nothing about the state on held-out time, so its rows are all alike."
    tempered = f" Its errors last, so its evidence is tempered to {channel.temper:.2g}." * (channel.temper < 1)
    return f"One reading removes {information:.0%} of the doubt on held-out time.{tempered}"
