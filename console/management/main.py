"""The entry point of `expunge` and `manage.py`."""

import io
import os
import re
import sys
from importlib import import_module
from pathlib import Path

from console.config.data_folder import data_dir
from memory.errors import Problem

# They say how mail reads and where its links lead, and open no data.
_KEPT_IN_DEMO = ("EXPUNGE_EMAIL_FROM", "EXPUNGE_URL", "EXPUNGE_PUBLIC_URL", "EXPUNGE_REPLY_DAYS")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot show is no failure.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Run one command and give its exit status."""
    if bad := re.search("[\ud800-\udfff]", " ".join(each for each in arguments if not os.path.lexists(each))):
        return _fail(f"An argument is not valid UTF-8: it holds the byte {ord(bad[0]) - 0xDC00:#04x}.")
    if arguments[:1] == ["serve"] and "--demo" in arguments:
        use_demo_folder()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")
    if arguments in (["--version"], ["version"]):
        from importlib import metadata

        print(metadata.version("expunge-console"))
        return 0
    if arguments in ([], ["--help"], ["-h"], ["help"]):
        print(_overview())
        return 0
    if arguments[0] == "help" and arguments[1] in _commands("standalone"):
        arguments = [*arguments[1:], "--help"]
    try:
        return (_run_standalone if arguments[0] in _commands("standalone") else _run_in_django)(arguments)
    except SystemExit as stop:
        if isinstance(stop.code, str):  # A setting was refused.
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    except Problem as problem:
        return _fail(str(problem))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The reader, such as `head`, left.
        return 1
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        from django.db import OperationalError

        if not isinstance(error, OperationalError):
            raise
        return _fail(f"The database cannot be used: {str(error).strip()}")


def _run_standalone(arguments: list[str]) -> int:
    from typer.main import get_command

    from console.management import terminal

    command = get_command(import_module(f"{__package__}.standalone.{arguments[0]}").app)
    try:
        return command.main(arguments[1:], prog_name=f"expunge {arguments[0]}", standalone_mode=False) or 0
    except Exception as error:
        if terminal.is_wrong_usage(error):
            terminal.refuse_usage(error)
        raise


def _run_in_django(arguments: list[str]) -> int:
    import django
    from django.conf import settings
    from django.core.management import execute_from_command_line, get_commands

    django.setup()
    if arguments[0] == "migrate" and settings.EMBEDDED_DATABASE:
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    # django-auditlog ships a command that empties the log.
    if arguments[0] not in {"help", *get_commands()} - {"auditlogflush"}:
        print(f"expunge: there is no command “{arguments[0]}”.\n\n{_overview()}", file=sys.stderr)
        return 2
    execute_from_command_line(["expunge", *arguments])
    return 0


def _fail(cause: str) -> int:
    print(f"expunge: {cause}".encode(errors="backslashreplace").decode(), file=sys.stderr)
    return 1


def use_demo_folder() -> None:
    """The demo shares no database, broker or key with a real installation."""
    folder = data_dir() / "demo"
    for name in [name for name in os.environ if name.startswith("EXPUNGE_") and name not in _KEPT_IN_DEMO]:
        del os.environ[name]
    os.environ.update(EXPUNGE_DATA_DIR=str(folder), DATABASE_URL="", CELERY_BROKER_URL="")
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.demo_settings"


def _commands(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in (Path(__file__).parent / folder).glob("[a-z]*.py")}


def _overview() -> str:
    """Each command's line is its module's first, which is read since importing them all takes seconds."""
    files = sorted((_commands("commands") | _commands("standalone")).items())
    rows = [f"  {name:<11}" + path.read_text("utf-8").split('"""')[1] for name, path in files]
    return "\n".join(
        [
            "Usage: expunge COMMAND [OPTIONS]",
            "",
            "Find, export and erase what AI agents remember about a person.",
            "",
            "Commands:",
            *rows,
            "",
            "`expunge COMMAND --help` explains one. Django’s own commands, such as migrate, work too.",
            "Exit status: 0 done, 1 refused or failed, 2 usage, 3 ran but the answer is incomplete.",
        ]
    )
