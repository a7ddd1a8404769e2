"""Keeps the shapes that DTensor works out with fake tensors, so that ranks pass them on."""

import copy
from typing import Any

import torch
from torch.utils._pytree import tree_flatten

from ..imports import after_import
from ..patching import Function, wraps

_PLAIN = {type(None), bool, int, float, str, torch.dtype, torch.layout, torch.memory_format}

results: dict[str, Any] = {}  # by operator and arguments' shapes


def _install(module: Any) -> None:
    @wraps(module.ShardingPropagator, "_propagate_tensor_meta_non_cached")
    def _(original: Function, propagator: Any, schema: Any) -> Any:
        leaves, structure = tree_flatten((schema.args_schema, schema.kwargs_schema))
        is_plain = all(type(leaf) in _PLAIN or type(leaf) is module.DTensorSpec for leaf in leaves)
        if not is_plain or torch._guards.detect_fake_mode():  # a tracer's shapes may be symbols
            return original(propagator, schema)
        shapes = [getattr(leaf, "tensor_meta", leaf) for leaf in leaves]
        key = repr((schema.op.name(), structure.unflatten(shapes), torch.get_default_dtype()))
        if key not in results:
            results[key] = original(propagator, schema)
        return copy.copy(results[key])


def install() -> None:
    after_import("torch.distributed.tensor._sharding_prop", _install)
