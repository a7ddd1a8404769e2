"""Replaces PyTorch's functions and classes."""

import functools
import sys
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def wraps(owner: Any, *names: str) -> Callable[[Function], Function]:
    """Puts a function in place of each attribute that exists. Its first argument is the original."""

    def replace(function: Function) -> Function:
        def around(original: Function) -> Function:
            @functools.wraps(original)
            def wrapper(*args: Any, **kwargs: Any) -> Any:
                return function(original, *args, **kwargs)

            return wrapper

        for name in names:
            if hasattr(owner, name):
                wrapper = around(getattr(owner, name))
                if isinstance(owner, type(sys)):  # pickle finds a function by these
                    wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
                setattr(owner, name, wrapper)
        return function

    return replace


def replace_everywhere(owner: Any, replacements: dict[str, Any]) -> None:
    """Sets attributes of a module, and the names that PyTorch's other modules imported from it."""
    by_identity = {id(vars(owner)[name]): new for name, new in replacements.items() if name in vars(owner)}
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] == "torch" and module_name != "torch._C":
            names = getattr(module, "__dict__", {})
            for name in [name for name, value in names.items() if id(value) in by_identity]:
                names[name] = by_identity[id(names[name])]
    vars(owner).update(replacements)


def with_constructor(real: type, construct: Function) -> type:
    """Gives a class that passes for a built-in one, but whose instances come from `construct`."""

    class Meta(type):
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return construct(*args, **kwargs)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, real)

        def __getattr__(cls, name: str) -> Any:
            return getattr(real, name)

        def __eq__(cls, other: object) -> bool:
            return other is cls or other is real

        def __hash__(cls) -> int:
            return hash(real)

    return Meta(real.__name__, (), {"__module__": "torch"})


def constant(value: Any) -> Function:
    return lambda *args, **kwargs: value
