"""Installs the adapter once a program has imported PyTorch. `exec` puts this folder on PYTHONPATH."""

import os
import sys
from importlib.machinery import PathFinder

from rehearse_torch.imports import after_import


def _install(_: object) -> None:
    from rehearse_torch.install import install

    install()


def _run_hidden_sitecustomize() -> None:
    folder = os.path.dirname(os.path.realpath(__file__))
    others = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if "REHEARSE_SHAPES_ONLY" in os.environ:
    from rehearse_torch.shapes import take_over

    take_over()
after_import("torch", _install)
_run_hidden_sitecustomize()
