"""Model files that are too large for one grid: many pumps, and long chains of hosts."""

from edgesched_models.model_file import writing


def model_text(**tables):
    return writing.document(*([writing.header(name), *writing.entries(each)] for name, each in tables.items()))


def pumps(count, *, alike=True, controls=None):
    """Each pump is on its own, with two rare faults, two sensors and two alarms."""
    variables, sensors, alarms = {}, {}, {}
    for number in range(1, count + 1):
        name, own = f"p{number}", 1 if alike else 1 + number / count
        rare = 4e-8 * own
        variables[name] = {
            "values": ["ok", "clogged", "dry"],
            "initial": "ok",
            "transition": [[1 - 2 * rare, rare, rare], [0.002, 0.998, 0], [0.002, 0, 0.998]],
        }
        sensors[f"flow{number}"] = {"watches": [name], "mean": [30, 22, 20], "sd": 2.4 + 0.1 * own}
        sensors[f"cur{number}"] = {"watches": [name], "mean": [5, 6, 3.2], "sd": 0.6}
        alarms |= {f"{name}_{value}": {"variable": name, "value": value} for value in ("clogged", "dry")}
    return model_text(variables=variables, sensors=sensors, alarms=alarms, controls=controls or {})


def chain(count, *, entry=1e-7, spread=0.05, everywhere=True, error=0.05, controls=None):
    """An attack enters at any host, or only at the first, and spreads to the next. Each has a sensor and an alarm."""
    names = [f"h{number}" for number in range(count)]
    variables = {
        name: {"initial": 0, "attack": "or", "external": entry * (everywhere or not at)}
        | ({"exploits": {names[at - 1]: spread}} if at else {})
        for at, name in enumerate(names)
    }
    sensors = {name: {"watches": [name], "likelihood": [[1 - error, error], [error, 1 - error]]} for name in names}
    alarms = {name: {"variable": name, "value": 1} for name in names}
    return model_text(variables=variables, sensors=sensors, alarms=alarms, controls=controls or {})
