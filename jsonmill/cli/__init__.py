"""The jsonmill command."""

import os
import sys
import warnings
from collections import Counter
from functools import partial
from importlib import import_module
from typing import Any, override

import click

from jsonmill import __version__
from jsonmill.tree.errors import JsonmillError
from jsonmill.tree.paths import printable

_COMMANDS = (
    "demo",
    "schema",
    "train",
    "predict",
    "explain",
    "evaluate",
    "drift",
    "anomalies",
    "extract",
    "glove",
)


class _Group(click.Group):
    """Loads a command when it is asked for, and turns its failures into one line."""

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(import_module(f"jsonmill.cli.{cmd_name}"), cmd_name)

    @override
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            values, _, given = command.make_parser(click.Context(command, ctx)).parse_args([*rest])
            _refuse_repeats(given)
            _refuse_strays(given, values.get("files"), rest)
        return name, command, rest

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = partial(_show_warning, set())
                return super().invoke(ctx)
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(1) from None
        except click.UsageError as error:
            raise _failure(error.format_message(), exit_code=2) from None
        except (JsonmillError, OSError, ImportError, MemoryError) as error:
            raise _failure(str(error) or type(error).__name__, exit_code=1) from None


def _refuse_repeats(given: list[click.Parameter]) -> None:
    """Click would keep the last value of an option, and drop the others in silence."""
    for option, count in Counter(given).items():
        if count > 1 and isinstance(option, click.Option):
            is_switch = option.is_bool_flag and not option.secondary_opts
            if not (option.multiple or option.count or is_switch):
                raise click.UsageError(f"{'/'.join(option.opts)} may be given only once")


def _refuse_strays(given: list[click.Parameter], files: Any, args: list[str]) -> None:
    """In ``a --test b c``, as a shell expands ``b*``, c would join a and not b."""
    flags = {flag for option in given if option.metavar == "OTHER" for flag in option.opts}
    later = files[1:] if isinstance(files, tuple) else ()
    for flag, after in zip(args, args[2:]):
        if flag in flags and after in later:
            raise click.UsageError(
                f"{flag} takes one file, folder or quoted glob; if {after} is one of FILES, "
                "put it beside the others"
            )


def _one_line(message: object) -> str:
    return printable(" ".join(line.strip() for line in str(message).splitlines()))


def _failure(message: str, exit_code: int) -> click.ClickException:
    failure = click.ClickException(_one_line(message))
    failure.exit_code = exit_code  # type: ignore[misc]
    return failure


def _show_warning(shown: set[str], message: object, *details: Any, **named: Any) -> None:
    # Each pass over the documents would say the same again.
    if (text := _one_line(message)) not in shown:
        shown.add(text)
        click.echo(f"Warning: {text}", err=True)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """From raw, nested JSON to trained models, with no feature engineering."""
