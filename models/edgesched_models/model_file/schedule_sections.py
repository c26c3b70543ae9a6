"""Reading the [schedule] and [alarms.NAME] tables of a model file."""

from edgesched.model import Alarm, Schedule
from edgesched.storage.sections import Section
from edgesched_models.model_file.steps import read_steps
from edgesched_models.model_file.tables import Outline

ALARM_KEYS = ("variable", "raise_at", "clear_at", "within")


def read_schedule(section: Section, sensors: dict[str, int], step: float) -> Schedule:
    section.allow("at_least", "at_most", "subsets", "exclusive", "max_silence", "always", "passive")

    def groups(key: str) -> tuple[tuple[int, ...], ...]:
        found = (tuple(sorted(section.find_all(key, names, "sensor", sensors))) for names in section.items(key, []))
        return tuple(dict.fromkeys(found))

    def listed(key: str) -> tuple[int, ...]:
        return tuple(sorted(section.find_all(key, section.items(key, []), "sensor", sensors)))

    if "subsets" in section and ("at_least" in section or "at_most" in section):
        section.fail("subsets", "replaces at_least and at_most; give the list or the counts.")
    at_least, at_most = section.integer("at_least", 1, high=len(sensors)), section.integer("at_most", 1, low=1)
    if at_least > at_most:
        section.fail("at_least", f"is {at_least}, more than at_most ({at_most}). Raise at_most.")
    schedule = Schedule(
        at_least=at_least,
        at_most=min(at_most, len(sensors)),
        subsets=groups("subsets") if "subsets" in section else None,
        exclusive=groups("exclusive"),
        max_silence=read_steps(section, "max_silence", step, 0) if "max_silence" in section else None,
        always=listed("always"),
        passive=listed("passive"),
    )
    if schedule.subsets is not None and not any(schedule.subsets):
        section.fail("subsets", "must list at least one subset with a sensor in it.")
    for subset in schedule.subsets or ():
        for group in schedule.exclusive:
            together = [name for name, index in sensors.items() if index in subset and index in group]
            if len(together) > 1:
                section.fail(
                    "subsets", f"puts {' and '.join(together)} together, which `exclusive` forbids. Remove one."
                )
    _check_outside_choice(section, schedule, list(sensors))
    return schedule


def _check_outside_choice(section: Section, schedule: Schedule, names: list[str]) -> None:
    chosen = {sensor for subset in schedule.subsets or () for sensor in subset}
    rivals = {sensor for group in schedule.exclusive for sensor in group}
    for key, own, others, where in (
        ("always", schedule.always, set(schedule.passive), "passive"),
        ("always", schedule.always, rivals, "exclusive"),
        ("always", schedule.always, chosen, "subsets"),
        ("passive", schedule.passive, chosen, "subsets"),
    ):
        for sensor in others.intersection(own):
            section.fail(key, f"has {names[sensor]}, which is also in `{where}`. Remove it from one.")


def read_alarm(name: str, section: Section, outline: Outline, step: float) -> Alarm:
    section.allow(*ALARM_KEYS, "value")
    variable = section.find("variable", section.text("variable"), "variable", outline.index)
    return Alarm(name, variable, outline.find_value(section, "value", variable), *read_alarm_limits(section, step))


def read_alarm_limits(section: Section, step: float) -> tuple[float, float, int | None]:
    """`raise_at`, `clear_at` and `within`."""
    raise_at = section.number("raise_at", 0.9, low=1e-12, high=1)
    clear_at = section.number("clear_at", raise_at / 2, low=1e-13, high=raise_at)
    return raise_at, clear_at, read_steps(section, "within", step, 1, low=1) if "within" in section else None
