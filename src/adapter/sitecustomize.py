"""Installs the adapter once a program has imported PyTorch. `exec` puts this folder on PYTHONPATH."""

import os
import sys
from importlib.machinery import PathFinder

from rehearse_torch.imports import after_import


def _install(torch: object) -> None:
    try:
        from rehearse_torch.install import install

        install()
    except Exception as error:
        # The transport may be what failed, so this reports to `exec` directly. 2 is inconclusive.
        if library := os.environ.get("REHEARSE_CLIENT"):
            import ctypes

            what = f"PyTorch {getattr(torch, '__version__', '')} ({type(error).__name__}: {error})"
            ctypes.CDLL(library).rh_report(2, f"rehearse cannot run {what}".encode()[:4000])
        raise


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
