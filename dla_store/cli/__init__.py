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
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import click

from dla_store import settings
from dla_store.cli.options import options_of
from dla_store.cli.wrapping import wrapped
from dla_store.errors import InputError
from dla_store.labels import printable
from dla_store.urls import redacted
from dla_store.verbs import VERBS, Verb

_NETWORK_LIBRARIES = ("botocore", "aiohttp", "distributed")


class _Notices(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _notice(record.getMessage())


def _notice(text: str) -> str:
    """Wrapped for a terminal. In a log file, each stays one line that can be searched for."""
    text = printable(redacted(text))
    return wrapped(text, later_indent="  ") if sys.stderr.isatty() else text


class _InWorkingOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # it may quote a file's name
            raise click.UsageError(printable(error.format_message()), error.ctx) from None


@click.group(
    cls=_InWorkingOrder,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="dla-store")
def main() -> None:
    """Measure how far the way words are used predicts how things look."""


def _register(name: str, verb: Verb) -> None:
    arguments = [
        click.Argument(
            [text.strip("[].").lower()], required=text[0] != "[", nargs=-1 if "..." in text else 1
        )
        for text in str(verb.arguments).split()
    ]
    parameters = [
        *arguments,
        *options_of(verb.settings),
        click.Option(["--json", "as_json"], is_flag=True, help="Print a list of flat records."),
        click.Option(["--csv"], metavar="FILE", help="Also save the records as a table."),
        *(options_of(settings.Cluster) if name != "info" else []),
    ]
    callback = partial(_run, name, verb, [str(argument.name) for argument in arguments])
    main.add_command(click.Command(name, params=parameters, callback=callback, help=verb.summary))


def _skip_last_collections() -> None:
    """They take a second. Without them, PyTorch's Triton would print a page of leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def _run(
    name: str,
    verb: Verb,
    positional: list[str],
    /,
    as_json: bool,
    csv: str | None,
    **values: Any,
) -> None:
    gc.set_threshold(100_000)  # importing and compiling make many objects, and little garbage
    atexit.register(_skip_last_collections)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a word must not crash an ASCII terminal
    (handler := logging.StreamHandler()).setFormatter(_Notices())
    # An answer's reliability is printed with the answer, unless that is JSON.
    handler.addFilter(lambda record: as_json or not record.getMessage().startswith("Reliability:"))
    logging.basicConfig(handlers=[handler], level=logging.CRITICAL)
    logging.getLogger("dla_store").setLevel(logging.INFO)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of EXIF or size, and naming no photo
    arguments = [value for key in positional if (value := values.pop(key)) is not None]
    given = {key: value for key, value in values.items() if value not in (None, ())}
    with _as_messages(), ExitStack() as stack:
        cluster = settings.Cluster.parse(
            {key: given.pop(key, None) for key in settings.Cluster.model_fields}
        )
        verb.settings.parse(given)
        if csv and not os.path.isdir(os.path.dirname(os.path.abspath(csv))):
            raise InputError(f"The folder of {csv} does not exist. Make it, or choose another.")

        from dla_store import records
        from dla_store.cli import tables
        from dla_store.cli.cluster import cluster_on_demand
        from dla_store.store.location import Location

        stack.enter_context(cluster_on_demand(cluster))
        result = verb.call(*arguments, **given)
        rows = records.of(name, result)
        if csv:  # first, so that it is written even if a pager is closed
            Location.of(csv).write(records.as_csv(rows))
        if as_json:
            print(json.dumps(rows, indent=1, allow_nan=False))
        else:
            tables.show(name, rows, result.attrs)
    if name == "verify" and rows and not result.attrs["repaired"]:
        advice = "`dla-store verify --repair` rebuilds whatever can be made again."
        _exit(1, "Some faults remain." if given.get("repair") else advice)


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
        origin = type(error).__module__.partition(".")[0]
        if isinstance(error, OSError) and origin == "dla_store":  # these give their own remedy
            _exit(1, f"Error: {error}")
        if isinstance(error, OSError | MemoryError) or origin in _NETWORK_LIBRARIES:
            _exit(1, f"Error: {type(error).__name__}: {error}. {again}")
        raise


def _repeat_lost_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that arrives while an object is being deleted."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def _exit(status: int, message: str) -> None:
    click.echo(_notice(message), err=True)
    sys.exit(status)


for _name, _verb in VERBS.items():
    if _verb.arguments:
        _register(_name, _verb)
