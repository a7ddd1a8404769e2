"""Starts the program that lies beside this file, since a wheel cannot hold a link to it."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("rehearse"), ["rehearse", *sys.argv[1:]])


if __name__ == "__main__":
    main()
