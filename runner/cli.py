"""The `drillbook` command."""

import argparse
import importlib
import io
import pkgutil
import re
import signal
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

from ..common.processes import collect_garbage_rarely, forgiving_output
from ..contracts import ConfigError, RunError
from . import commands

COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__)]
_FLAG_WITH_VALUE = re.compile(r"--\+*[\w./]+=")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message}. See `{self.prog} --help`.")

    def format_help(self) -> str:
        # Not an epilog, because it reads files, which only --help should pay for.
        more_help = self.get_default("more_help")
        return super().format_help() + (f"\n{more_help()}\n" if more_help else "")


def _command(name: str) -> ModuleType:
    return importlib.import_module(f"drillbook.runner.commands.{name}")


def _parser_of(name: str) -> _Parser:
    """One of its own, because only that lets flags stand between overrides."""
    command = _command(name)
    parser = _Parser(
        f"drillbook {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    parser.set_defaults(run=command.run)
    return parser


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    if not arguments or arguments[0] not in COMMANDS:
        parser = _Parser("drillbook", description="Reinforcement-learning experiments from YAML.")
        parser.epilog = 'For tab completion: eval "$(drillbook -sc install=bash)"'
        listing = parser.add_subparsers(required=True, metavar="COMMAND")
        for name in COMMANDS:
            listing.add_parser(name, help=_command(name).__doc__)
        parser.parse_args(arguments)  # Prints the help, or says what is wrong.
    parser = _parser_of(arguments[0])
    parser.set_defaults(arguments=list(arguments))
    return parser.parse_intermixed_args(_with_flags_as_overrides(parser, arguments[1:]))


def _with_flags_as_overrides(parser: _Parser, arguments: Sequence[str]) -> list[str]:
    """A wandb agent passes `--algo.lr=0.001`."""
    if not any(action.dest == "overrides" for action in parser._actions):
        return list(arguments)
    lines = []
    for argument in arguments:
        name = argument.partition("=")[0]
        if _FLAG_WITH_VALUE.match(argument) and name not in parser._option_string_actions:
            from .config.mappings import flag_lines

            lines += flag_lines(argument)
        else:
            lines.append(argument)
    return lines


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 when done, 2 for bad input, 1 for a failure, and 128 + a signal that stopped it.

    Without arguments it takes those of `sys.argv`, and the process for its own.
    """
    collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may be ASCII.
    if arguments is None and sys.argv[1:2] in (["train"], ["resume"]):
        return _supervised(sys.argv[1:])
    return _outcome(sys.argv[1:] if arguments is None else arguments)[0]


def _outcome(arguments: Sequence[str]) -> tuple[int, str | None]:
    """The exit status, and the error that has been printed."""
    from .messages import describe_failure, show_log
    from .redaction import KNOWN_SECRETS, variables_in

    show_log()
    KNOWN_SECRETS.names |= variables_in(arguments)
    try:
        if {"-sc", "--shell-completion"} & set(arguments):
            from .completion import complete

            print(complete(arguments[-1], COMMANDS, _parser_of))
            return 0, None
        args = parse(arguments)
        return int(args.run(args)), None
    except (ConfigError, RunError) as error:
        print(f"Error: {describe_failure(error)}", file=sys.stderr)
        return 2 if isinstance(error, ConfigError) else 1, describe_failure(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT, None


def _supervised(arguments: Sequence[str]) -> int:
    from .launch.supervisor import fork_under_supervisor, note_end
    from .launch.world import announced_size
    from .messages import describe_failure

    # Only Linux ends a child with its parent, and a rank has `mpiexec` to watch it.
    if sys.platform == "linux" and announced_size() is None:
        fork_under_supervisor()
    with forgiving_output():
        try:
            status, error = _outcome(arguments)
        except SystemExit as leaving:  # After --help, or by rank 0's order.
            status, error = int(leaving.code or 0), None
        except BaseException as failure:
            status, error = 1, describe_failure(failure)
            print(error, file=sys.stderr)
    note_end(status, error)
    return status


if __name__ == "__main__":
    sys.exit(main())
