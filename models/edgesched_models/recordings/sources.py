"""Reading the logs that a user names: the reader's steps, in order."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from edgesched.errors import InputError, unknown_name
from edgesched.logs import is_gateway_log
from edgesched_models.recordings.account import account, some
from edgesched_models.recordings.gateway_logs import gateway_histories
from edgesched_models.recordings.history import History
from edgesched_models.recordings.labels import with_labels
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.missing import without_missing
from edgesched_models.recordings.names import find_name
from edgesched_models.recordings.options import Log, LogOptions, Logs, Names, log_list, name_list
from edgesched_models.recordings.recording import Recording
from edgesched_models.recordings.shapes import table_histories
from edgesched_models.recordings.tables import read_table
from edgesched_models.recordings.timing.holding import held_streams
from edgesched_models.recordings.timing.resampling import resample
from edgesched_models.recordings.timing.span import within_span
from edgesched_models.recordings.timing.step import choose_step


def read_logs(
    logs: Logs,
    options: LogOptions | None = None,
    *,
    keep: Sequence[str] = (),
    named: Sequence[str] = (),
    listed: Sequence[str] = (),
    tell: Callable[[str], object] = lambda message: None,
) -> list[Recording]:
    """A recording for each log and asset, all on one step. `tell` is given the account of them.

    `keep` names the columns that are no sensors, such as states and a control.
    `named` are sensors that are wanted even if `options.sensors` leaves them out.
    `listed` names the sensors whose readings are known to come from a list, so that no word in them is a stray.
    """
    options, ledger = options or LogOptions(), Ledger()
    histories = _histories(log_list(logs), options, [*keep, *named], ledger)
    if options.hold not in (None, "all", "none"):
        _column_names(histories, options.hold or (), "--hold")
    if options.sensors is not None:
        wanted = [*_column_names(histories, options.sensors, "--sensors"), *keep, *named]
        histories = [_with_only(wanted, history, ledger) for history in histories]
    histories = without_missing(histories, options, [*keep, *listed], ledger)
    step = options.step_seconds or choose_step(histories, ledger)
    recordings = [resample(each, step, held_streams(each, options, keep), ledger) for each in histories]
    if options.labels is not None:
        recordings = with_labels(recordings, options.labels, options, keep)
    recordings = within_span(recordings, options)
    tell(account(recordings))
    return recordings


def _histories(logs: list[Log], options: LogOptions, keep: Sequence[str], ledger: Ledger) -> list[History]:
    if not logs:
        raise InputError("Give at least one log.")
    histories = []
    for from_gateway, group in groupby(logs, key=lambda log: isinstance(log, str | Path) and is_gateway_log(log)):
        if from_gateway:
            histories += gateway_histories([str(path) for path in group], options, ledger)
        else:
            for log in group:
                histories += table_histories(read_table(log, options, ledger), options, keep, ledger)
    if not histories:
        raise InputError(f"{ledger.sources[0]}: has no rows of the assets wanted. Check --asset and --only-assets.")
    return histories


def _column_names(histories: list[History], names: Names, option: str) -> list[str]:
    """Those that an option gives, each of which must be in some log."""
    present = dict.fromkeys(name for history in histories for name in history.streams)
    given = name_list(names, present)
    for name in given:
        if not any(find_name(name, history.streams) for history in histories):
            raise InputError(f"{histories[0].source}: {option}: {unknown_name('column', name, present)}")
    return given


def _with_only(names: Collection[str], history: History, ledger: Ledger) -> History:
    wanted = {find_name(name, history.streams) for name in names}
    if others := [name for name in history.streams if name not in wanted]:
        ledger.note(history.source, f"left out by --sensors: {some(others, 12)}")
    streams = {name: stream for name, stream in history.streams.items() if name in wanted}
    return replace(history, streams=streams, time_columns=(*history.time_columns, *others))
