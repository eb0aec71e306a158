"""The `featsmith` command."""

import signal
import sys

from ._featsmith import run_command


def main() -> int:
    """Runs the command on this process's arguments."""
    # Python's own handler would only note a Ctrl-C until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["featsmith", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
