"""`bevops run`: starts a program so that every Python process in it calls `install()` first."""

import argparse
import os
import shutil
import sys
from pathlib import Path

_STARTUP = Path(__file__).with_name("_startup")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "bevops run [-m] SCRIPT [ARGS ...]"
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is a module")
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARGS ...]",
        help="a Python file, or a command such as torchrun or a shell script, and its arguments",
    )


def _command(script: str, is_module: bool) -> list[str] | None:
    if is_module:
        return [sys.executable, "-m", script]
    # This environment's torchrun comes first, even if the environment is not activated.
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if not script.endswith(".py") and (program := shutil.which(script, path=folders)):
        return [program]
    if not Path(script).exists():
        return None
    return ["bash" if script.endswith(".sh") else sys.executable, script]


def run(options: argparse.Namespace) -> int:
    """Becomes the program, which so keeps its own signals and exit status."""
    if not options.words:
        print("bevops run: expected a script or a command", file=sys.stderr)
        return 2
    script, *arguments = options.words
    command = _command(script, options.is_module)
    if command is None:
        print(f"bevops run: {script}: no such file or command", file=sys.stderr)
        return 2
    # Workers inherit the environment, however they are started.
    path = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    try:
        os.execvpe(command[0], [*command, *arguments], {**os.environ, "PYTHONPATH": path})
    except OSError as error:
        print(f"bevops run: {script}: {error.strerror}", file=sys.stderr)
        return 2
