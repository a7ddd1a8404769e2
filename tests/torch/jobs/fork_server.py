"""Starts the fork server of --shapes-only in a process that has PyTorch already: fork_server.py SCRIPT [WORD]..."""

import os
import runpy
import sys

sys.path.append(os.path.abspath("site-packages"))  # for a test's own library
sys.argv[1:1] = [os.environ.pop("REHEARSE_SHAPES_ONLY"), "script"]
runpy.run_module("rehearse_torch.shapes", run_name="__main__")
