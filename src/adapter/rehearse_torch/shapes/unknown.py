"""A Python number that was never computed. It can be printed and worked with, but not decided on."""

import ast
import builtins
import dis
import functools
import json
import math
import re
import statistics
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from torch.utils._pytree import tree_map

from ..patching import Function, wraps

STEERS = "a value that was never computed could steer the program"
_LOGGERS = re.compile(r"(logging|tqdm|wandb|mlflow|rich|tensorboardX?|torch\.utils\.tensorboard)(\.|$)")
# An exception with one of these texts comes of an unknown value.
IN_EXCEPTIONS = re.compile(r"(['.]|type |not |got )Unknown\b|'\?'|numpy\.object_|dtype\('O'\)|float NaN")
_UNARY = "neg pos abs invert round floor ceil trunc"
_COMPARISONS = "eq ne lt le gt ge"
_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
_CONVERSIONS = ("float", "int", "bool", "min", "max")


class hooks:
    doubt: Callable[[str], None]  # may end the rank; if not, the value is taken to be false or 1
    as_number: Callable[[Any], Any]  # gives UNKNOWN for a tensor that is, and anything else as it is
    construct: Function  # calls a tensor's constructor on data that may be unknown


@functools.cache
def _remainders(code: CodeType) -> frozenset[int]:
    return frozenset(
        instruction.offset
        for instruction in dis.get_instructions(code)
        if instruction.opname == "BINARY_MODULO"
        or (instruction.opname == "BINARY_OP" and instruction.argrepr in ("%", "%="))
    )


def note_use(caller: FrameType) -> int:
    """Doubts a use of an unknown value, unless it is formatted with % or logged. Gives an integer to use."""
    if caller.f_lasti in _remainders(caller.f_code):
        return -1
    frame: FrameType | None = caller
    while frame and not _LOGGERS.match(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    if frame:
        return -1
    hooks.doubt(STEERS)
    return 1


class Unknown:
    """It is no subclass of float, since C code would then read it unseen."""

    __class__ = float  # type: ignore[assignment]  # for isinstance

    def __bool__(self) -> bool:
        note_use(sys._getframe(1))
        return False

    def __index__(self) -> int:
        return note_use(sys._getframe(1))

    def __float__(self) -> float:
        note_use(sys._getframe(1))
        return math.nan

    def __hash__(self) -> int:
        note_use(sys._getframe(1))
        return 0

    def __repr__(self) -> str:
        return "?"

    def __format__(self, specification: str) -> str:
        return "?"

    def __divmod__(self, other: object) -> tuple["Unknown", "Unknown"]:
        return self, self

    def __reduce__(self) -> Any:
        return unpickle, ()

    def _same(self, *others: object) -> Any:
        # A tensor makes the result a tensor, and a list's length would be unknown.
        if others and hasattr(others[0], "__len__"):
            return NotImplemented
        return self

    is_integer = item = conjugate = sqrt = exp = log = log2 = log10 = rint = _same  # NumPy calls these


UNKNOWN = Unknown()
for _name in f"{_UNARY} {_COMPARISONS} {_BINARY}".split():
    setattr(Unknown, f"__{_name}__", Unknown._same)
for _name in _BINARY.split():
    setattr(Unknown, f"__r{_name}__", Unknown._same)


def unpickle() -> Unknown:
    return UNKNOWN


def has_unknown(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(has_unknown, value))
    return value is UNKNOWN


def _call(function: Function, /, *arguments: Any, **options: Any) -> Any:
    if any(has_unknown(hooks.as_number(argument)) for argument in arguments):
        if function in (min, max) and (options or any(hasattr(a, "shape") for a in arguments)):
            return function(*arguments, **options)
        return UNKNOWN
    return function(*arguments, **options)


def _convert(function: Function, /, *arguments: Any, **options: Any) -> Any:
    if any(function is getattr(builtins, name) for name in _CONVERSIONS):
        return _call(function, *arguments, **options)
    if isinstance(function, type) and function.__module__ in ("torch", "torch.cuda"):
        return hooks.construct(function, *arguments, **options)
    return function(*arguments, **options)


def compile_passing_unknowns(source: bytes, path: str) -> CodeType:
    """Python makes float(x) a float whatever x is, so such calls are redirected in the source."""
    tree = ast.parse(source, path)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and (
            getattr(node.func, "id", None) in _CONVERSIONS or getattr(node.func, "attr", "").endswith("Tensor")
        ):
            node.args.insert(0, node.func)
            node.func = ast.copy_location(ast.Name("__rehearse_convert__", ast.Load()), node.func)
    return compile(tree, path, "exec", dont_inherit=True)


def install() -> None:
    vars(builtins)["__rehearse_convert__"] = _convert
    for module, names in (
        (math, "exp log log2 log10 log1p sqrt pow fabs fsum isnan isinf isfinite isclose"),
        (statistics, "mean fmean median stdev"),
    ):
        for name in names.split():
            function = getattr(module, name)
            setattr(module, name, functools.wraps(function)(functools.partial(_call, function)))

    @wraps(json.JSONEncoder, "iterencode")
    def _(original: Function, encoder: Any, value: Any, *args: Any, **options: Any) -> Any:
        return original(encoder, tree_map(lambda item: None if item is UNKNOWN else item, value), *args, **options)
