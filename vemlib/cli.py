"""The `vemlib` command. Each subcommand imports its own dependencies, so that `--help` is fast."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from vemlib import __version__

DEFAULT_MARKS_PATH = Path("marks.csv")
GRADING_TIMEOUT = 30  # seconds for each cell, by default
EXIT_INTERRUPTED = 130  # the exit status that shells use for Ctrl-C
SERVER_OPTIONS_HELP = "Other options, written as --name=value, are passed on to the server."

Command = Callable[[argparse.Namespace], int]  # takes the parsed options, and returns the exit status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand in `argv`, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows may be cp1252, which cannot encode every hint or name. stderr does this already.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = create_parser()
    options, server_arguments = parser.parse_known_args(argv)
    options.server_arguments = server_arguments
    if server_arguments and options.run not in (run_app, run_lab):
        parser.error(f"unrecognised arguments: {' '.join(server_arguments)}")
    try:
        return options.run(options)
    except (ValueError, OSError) as error:
        print(f"vemlib: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED


def run_app(options: argparse.Namespace) -> int:
    """Serve the dashboard until it is interrupted."""
    from vemlib.explore.app.server import serve_dashboard

    if options.explorers:
        from vemlib.explore.app.plugin_loader import EXPLORERS_ENVIRONMENT_VARIABLE, load_plugin_stages
        from vemlib.explore.dashboard import validate_plugin_pages

        # An error raised here is printed. Raised in a kernel, it would give a blank page.
        validate_plugin_pages(load_plugin_stages(options.explorers))
        os.environ[EXPLORERS_ENVIRONMENT_VARIABLE] = str(options.explorers.resolve())
    return serve_dashboard(options.port, not options.no_browser, options.server_arguments)


def run_lab(options: argparse.Namespace) -> int:
    """Copy the course to the student's directory, and start JupyterLab there."""
    from vemlib.course.lab import DEFAULT_DIRECTORY, launch_jupyterlab, prepare_course_directory

    if options.copy_only:
        prepare_course_directory(options.directory or DEFAULT_DIRECTORY)
        return 0
    directory = prepare_course_directory(options.directory)
    return launch_jupyterlab(directory, options.port, not options.no_browser, options.server_arguments)


def run_validate(options: argparse.Namespace) -> int:
    """Run a student's sheet, and report the questions that pass."""
    from vemlib.course.validate import validate_sheet

    return validate_sheet(options.sheet, GRADING_TIMEOUT)


def run_build(options: argparse.Namespace) -> int:
    """Build notebooks from their jupytext sources."""
    from vemlib.course.authoring.build import build_all

    return build_all(options.names, options.force)


def run_grade(options: argparse.Namespace) -> int:
    """Grade a class's submissions, and write the reports."""
    os.environ["MPLBACKEND"] = "agg"  # a figure in a sheet's setup must not open a window
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from vemlib.grading.execution.kernel_client import Limits
    from vemlib.grading.pipeline import PlatformOptions, grade_download

    limits = Limits(options.timeout, options.memory)
    platform_options = PlatformOptions(options.roster, options.column, options.due)
    return grade_download(
        options.sheet,
        options.download,
        options.out,
        limits,
        options.jobs,
        platform_options,
        options.afresh,
        options.replace,
    )


def run_mark(options: argparse.Namespace) -> int:
    """Serve the marking page until it is interrupted."""
    from vemlib.grading.manual.server import serve_marking_page

    return serve_marking_page(options.marks, options.port, not options.no_browser)


def create_parser() -> argparse.ArgumentParser:
    """Return the parser of all subcommands. The parsed options have the subcommand's function as `run`."""
    parser = argparse.ArgumentParser(
        prog="vemlib", description="Learn and teach how a regression model can know its own uncertainty."
    )
    parser.add_argument("--version", action="version", version=f"vemlib {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    add_app_command(subparsers)
    add_lab_command(subparsers)
    add_validate_command(subparsers)
    add_build_command(subparsers)
    add_grade_command(subparsers)
    add_mark_command(subparsers)
    return parser


def add_command(subparsers: Any, name: str, run: Command, summary: str) -> argparse.ArgumentParser:
    """Add a subcommand that calls `run`, and return its parser."""
    parser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(run=run)
    return parser


def add_server_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=make_range_parser(int, 0, 65535), help="the port to listen on")
    parser.add_argument("--no-browser", action="store_true", help="print the URL, and do not open a browser")


def add_app_command(subparsers: Any) -> None:
    parser = add_command(subparsers, "app", run_app, "open the dashboard")
    parser.epilog = SERVER_OPTIONS_HELP
    add_server_options(parser)
    parser.add_argument(
        "--explorers", metavar="FILE", type=Path, help="a Python file of your own explorers, to add as pages"
    )


def add_lab_command(subparsers: Any) -> None:
    parser = add_command(subparsers, "lab", run_lab, "open the lessons in JupyterLab")
    parser.epilog = SERVER_OPTIONS_HELP
    add_server_options(parser)
    parser.add_argument(
        "directory",
        metavar="DIR",
        nargs="?",
        type=Path,
        help="copy the lessons and sheets here, and work here",
    )
    parser.add_argument("--copy-only", action="store_true", help="copy, but do not start JupyterLab")


def add_validate_command(subparsers: Any) -> None:
    summary = "run your exercise sheet in a new kernel, and count the questions that pass"
    parser = add_command(subparsers, "validate", run_validate, summary)
    parser.add_argument("sheet", metavar="SHEET", help="its number, such as 01, its name or its path")


def add_build_command(subparsers: Any) -> None:
    parser = add_command(subparsers, "build", run_build, "build notebooks from their sources")
    parser.add_argument(
        "names", metavar="NAME", nargs="*", help="a name, a number or a source's path (default: all)"
    )
    parser.add_argument(
        "--force", action="store_true", help="run a notebook again even if its source has not changed"
    )


def add_grade_command(subparsers: Any) -> None:
    summary = "grade a class's submissions; this runs the students' code"
    add = add_command(subparsers, "grade", run_grade, summary).add_argument
    add("sheet", metavar="SHEET", help="a sheet's name, such as 01_curve_fitting, or the path of its source")
    add(
        "download",
        metavar="DOWNLOAD",
        type=Path,
        help="a zip from Moodle, Canvas or Blackboard, or a directory",
    )
    add("--roster", metavar="FILE", type=Path, help="the platform's exported gradebook, to fill in")
    add("--column", metavar="NAME", help="the gradebook's column for this sheet, if it has several")
    add("--due", metavar="TIME", type=parse_deadline, help='the deadline, for Blackboard: "2027-01-31 23:59"')
    add("--afresh", action="store_true", help="run even the submissions that have not changed")
    add("--replace", action="store_true", help="discard earlier submissions that are not in this download")
    add("--out", type=Path, default=DEFAULT_MARKS_PATH, help="the table of marks (default: %(default)s)")
    add(
        "--timeout",
        metavar="SECONDS",
        type=make_range_parser(float, 0.1, 86400),
        default=GRADING_TIMEOUT,
        help="for each cell (default: %(default)s)",
    )
    add(
        "--memory",
        metavar="MB",
        type=make_range_parser(int, 300, 1e6),
        default=2000,
        help="for each kernel (default: %(default)s)",
    )
    add(
        "--jobs",
        type=make_range_parser(int, 1, 60),
        help="submissions at a time (default: one for each core)",
    )


def add_mark_command(subparsers: Any) -> None:
    parser = add_command(subparsers, "mark", run_mark, "open a page on which to mark written answers")
    add_server_options(parser)
    parser.add_argument(
        "marks",
        metavar="MARKS",
        nargs="?",
        type=Path,
        default=DEFAULT_MARKS_PATH,
        help="the --out of `vemlib grade`",
    )


def parse_deadline(text: str) -> datetime:
    """Parse an ISO date with a time of day and no time zone."""
    try:
        deadline = datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f'must be written like "2027-01-31 23:59", not {text}') from None
    if ":" not in text or deadline.tzinfo:
        raise argparse.ArgumentTypeError(f"must have a time of day and no time zone, not {text}")
    return deadline


def make_range_parser(number_type: type, minimum: float, maximum: float) -> Callable[[str], float]:
    """Return an argparse `type` function that accepts a number from `minimum` to `maximum`."""

    def parse_number(text: str) -> float:
        value = number_type(text)
        if not minimum <= value <= maximum:
            raise argparse.ArgumentTypeError(f"must be from {minimum:g} to {maximum:g}, not {text}")
        return value

    parse_number.__name__ = number_type.__name__  # argparse reports "invalid int value"
    return parse_number
