"""The `vkupscale` command."""

import glob
import signal
import sys

from ._native import run_command_line


def main() -> int:
    arguments = sys.argv[1:]
    if sys.platform == "win32":  # Its shells leave wildcards to the program.
        matches = (sorted(glob.glob(word.replace("[", "[[]"))) or [word] for word in arguments)
        arguments = [name for names in matches for name in names]
    # The command tidies up after Ctrl-C only if it finds no handler but its own.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command_line(["vkupscale", *arguments])


if __name__ == "__main__":
    sys.exit(main())
