"""Runs another job as if no collective ever finished before its host synchronized: ahead.py SCRIPT [WORD]..."""

import runpy
import sys
from pathlib import Path

import torch  # noqa: F401 (this installs the adapter)
from rehearse_torch.client import Client

assert hasattr(Client, "_await")
Client._await = lambda self, event: False
del sys.argv[0]
runpy.run_path(str(Path(__file__).parent / sys.argv[0]), run_name="__main__")
