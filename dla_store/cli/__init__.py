"""The command line. It only parses and prints: each command is the API's verb of the same name."""

import atexit
import gc
import io
import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from dla_store import api, settings
from dla_store.cli.options import options_of
from dla_store.errors import InputError
from dla_store.urls import redacted

_NETWORK_LIBRARIES = ("botocore", "aiohttp", "distributed")


@dataclass(frozen=True)
class Command:
    arguments: str  # as `--help` shows them: NAME, [OPTIONAL] or SEVERAL...
    options: type[settings.Settings] = settings.Settings
    computes: bool = True
    # The functions of `records` and `tables` that present the result, if not the usual ones.
    records: str = ""
    table: str = "show"


COMMANDS = {
    "demo": Command("[DIR]", records="evaluate"),
    "ingest": Command("STORE", settings.Ingest, records="info", table="show_datasets"),
    "distances": Command("STORE", settings.Distances),
    "evaluate": Command("STORE", settings.Evaluate),
    "bootstrap": Command("STORE", settings.Bootstrap),
    "permute": Command("STORE", settings.Permute),
    "breakdown": Command("STORE", settings.Breakdown),
    "curriculum": Command("STORE", settings.Curriculum),
    "sweep": Command("STORE", settings.Sweep),
    "compare": Command("STORE...", settings.Compare, records="bootstrap", table="show_comparison"),
    "align": Command("STORE", settings.Align),
    "neighbours": Command("STORE WORD", settings.Neighbours),
    "identify": Command("STORE WORD CANDIDATE...", settings.Ask, records="ranking"),
    "name": Command("STORE PHOTO...", settings.Name, records="ranking"),
    "report": Command("STORE...", settings.Report),
    "run": Command("PIPELINE", settings.Run, records="table"),
    "info": Command("STORE", computes=False, table="show_info"),
    "verify": Command("STORE", settings.Verify, records="table", table="show_faults"),
}


class _InWorkingOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InWorkingOrder,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="dla-store")
def main() -> None:
    """Measure how far the way words are used predicts how things look."""


def _register(name: str, command: Command) -> None:
    arguments = [
        click.Argument(
            [text.strip("[].").lower()], required=text[0] != "[", nargs=-1 if "..." in text else 1
        )
        for text in command.arguments.split()
    ]
    parameters = [
        *arguments,
        *options_of(command.options),
        click.Option(["--json", "as_json"], is_flag=True, help="Print a list of flat records."),
        click.Option(["--csv"], metavar="FILE", help="Also save the records as a table."),
        *(options_of(settings.Cluster) if command.computes else []),
    ]
    summary = (getattr(api, name).__doc__ or "").split(" Returns")[0]
    callback = partial(_run, name, command, [str(argument.name) for argument in arguments])
    main.add_command(click.Command(name, params=parameters, callback=callback, help=summary))


def _run(
    name: str,
    command: Command,
    positional: list[str],
    /,
    as_json: bool,
    csv: str | None,
    **values: Any,
) -> None:
    gc.set_threshold(100_000)  # importing and compiling make many objects, and little garbage
    atexit.register(gc.freeze)  # or Python spends a second on its last collections
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a word must not crash an ASCII terminal
    logging.basicConfig(format="%(message)s", level=logging.CRITICAL)
    logging.getLogger("dla_store").setLevel(logging.INFO)
    arguments = [value for key in positional if (value := values.pop(key)) is not None]
    given = {key: value for key, value in values.items() if value not in (None, ())}
    with _as_messages(), ExitStack() as stack:
        cluster = settings.Cluster.parse(
            {key: given.pop(key, None) for key in settings.Cluster.model_fields}
        )
        command.options.parse(given)
        if csv and not os.path.isdir(os.path.dirname(os.path.abspath(csv))):
            raise InputError(f"The folder of {csv} does not exist. Make it, or choose another.")

        from dla_store import records
        from dla_store.cli import tables
        from dla_store.cli.cluster import cluster_on_demand
        from dla_store.store.location import Location

        stack.enter_context(cluster_on_demand(cluster))
        rows = getattr(records, command.records or name)(getattr(api, name)(*arguments, **given))
        if as_json:
            print(json.dumps(rows, indent=1, allow_nan=False))
        else:
            getattr(tables, command.table)(rows)
        if csv:
            Location.of(csv).write(records.as_csv(rows))
    if name == "verify" and rows and not given.get("repair"):
        _exit(1, "`dla-store verify --repair` drops what is faulty, so that it can be made again.")


@contextmanager
def _as_messages() -> Iterator[None]:
    """Exit with one line for anything that is not a fault of ours."""
    again = "What was published is intact, and the same command takes up where this one stopped."
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        yield
    except InputError as error:
        _exit(2, f"Error: {error}")
    except KeyboardInterrupt:
        sys.unraisablehook = lambda _: None  # libraries that were cut short complain as they close
        _exit(130, f"Interrupted. {again}")
    except BrokenPipeError:
        raise  # Click ends quietly
    except Exception as error:
        if "checksum do not match" in str(error):
            _exit(1, "Error: a file of the store is damaged. `dla-store verify` finds which.")
        origin = type(error).__module__.partition(".")[0]
        if isinstance(error, OSError | MemoryError) or origin in _NETWORK_LIBRARIES:
            _exit(1, f"Error: {type(error).__name__}: {error}. {again}")
        raise


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that arrives while an object is being deleted."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def _exit(status: int, message: str) -> None:
    click.echo(redacted(message), err=True)
    sys.exit(status)


for _name, _command in COMMANDS.items():
    _register(_name, _command)
