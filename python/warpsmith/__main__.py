"""The `warpsmith` command of a wheel: it gives its process over to the compiled program."""

import os
import signal
import sys

from . import _core


def main() -> None:
    """Run the command with this process's arguments. It does not return."""
    # Python ignores these, and so would every program that inherited that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(_core.command_path())
    words = sys.argv[1:]
    # The server's SDK is an extra of this package, so it is in this environment.
    if words == ["mcp"]:
        words += ["--python", sys.executable]
    try:
        os.execv(program, [program, *words])
    except OSError as error:
        print(f"warpsmith: cannot run {program}: {error.strerror}; reinstall the package", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
