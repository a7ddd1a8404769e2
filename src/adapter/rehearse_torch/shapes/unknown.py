"""A Python number that was never computed. It can be printed and worked with, but not decided on."""

import ast
import builtins
import contextlib
import dis
import functools
import json
import math
import numbers
import re
import statistics
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from torch.utils._pytree import tree_map

from ..patching import Function, wraps
from ..source import is_users

STEERS = "a value that was never computed could steer the program"
_LOGGERS = re.compile(r"(logging|tqdm|wandb|mlflow|rich|tensorboardX?|torch\.utils\.tensorboard)(\.|$)")
# An exception with one of these texts comes of an unknown value.
IN_EXCEPTIONS = re.compile(
    r"UnknownNumber|'\?'|numpy\.object_|dtype\('O'\)|float NaN|ufunc '\w+' not supported for the input types"
)
# Python's operators, by the type that they give. That of the last ones follows from the operands.
_OPERATORS = {
    bool: "eq ne lt le gt ge",
    int: "floor ceil trunc",
    float: "truediv rtruediv",
    None: "neg pos abs invert add sub mul floordiv mod pow lshift rshift "
    "radd rsub rmul rfloordiv rmod rpow rlshift rrshift",
}
_CONVERSIONS = ("float", "int", "bool", "min", "max")
_KINDS = {kind.__name__: kind for kind in (bool, int, float)}
_IN_JSON = "<never computed>"

_printed: set[str] = set()  # the texts that have stood for unknown values


class hooks:
    doubt: Callable[[str], None]  # may end the rank; if not, the value is taken to be false or 1
    as_number: Callable[[Any], Any]  # gives an unknown number for a tensor that is unknown, and anything else as it is
    construct: Function  # calls a tensor's constructor on data that may be unknown


@functools.cache
def _remainders(code: CodeType) -> frozenset[int]:
    return frozenset(
        instruction.offset
        for instruction in dis.get_instructions(code)
        if instruction.opname == "BINARY_MODULO"
        or (instruction.opname == "BINARY_OP" and instruction.argrepr in ("%", "%="))
    )


def _is_logged(frame: FrameType | None) -> bool:
    """The user's code does not log just because a logger has called it, as `tqdm` calls a generator."""
    while frame and not is_users(frame.f_code.co_filename):
        if _LOGGERS.match(frame.f_globals.get("__name__", "")):
            return True
        frame = frame.f_back
    return False


def note_use(caller: FrameType) -> int:
    """Doubts a use of an unknown value, unless it is formatted with % or logged. Gives an integer to use."""
    if _is_logged(caller):
        return -1
    if caller.f_lasti in _remainders(caller.f_code):
        _printed.update(("nan", "-1"))
        return -1
    hooks.doubt(STEERS)
    return 1


def as_text(text: str = "?") -> str:
    _printed.add(text)
    return text


def _widest(*values: Any, least: type = bool) -> type:
    if not all(isinstance(value, numbers.Integral) for value in values):
        return float
    return least if all(isinstance(value, bool) for value in values) else int


class UnknownNumber:
    """It is no subclass of float, since C code would then read it unseen.

    Each is an object of its own, since lists and tuples take an object to equal itself without asking it.
    """

    def __init__(self, kind: type) -> None:
        self.kind = kind  # a tensor that is made of it has the type that it would have had

    __class__ = property(lambda self: self.kind)  # for isinstance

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
        return as_text()

    def __format__(self, specification: str) -> str:
        return as_text()

    def __round__(self, digits: int | None = None) -> "UnknownNumber":
        return UnknownNumber(int if digits is None else self.kind)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __reduce__(self) -> Any:
        return unpickle, (self.kind.__name__,)

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        numpy = sys.modules["numpy"]
        if method != "__call__" or function.nout > 1 or not all(isinstance(i, numbers.Real) for i in inputs):
            boxed = [numpy.array(i, dtype=object) if is_unknown(i) else i for i in inputs]
            return getattr(function, method)(*boxed, **options)
        with numpy.errstate(all="ignore"):
            return UnknownNumber(_widest(function(*[i.kind(1) if is_unknown(i) else i for i in inputs]).item()))

    def _give(self, *others: Any, kind: type | None = None, least: type = int) -> Any:
        # A tensor makes the result a tensor, and a list's length would be unknown.
        if others and hasattr(others[0], "__len__"):
            return NotImplemented
        return UnknownNumber(kind or _widest(self, *others, least=least))

    # NumPy calls these.
    item = conjugate = functools.partialmethod(_give, least=bool)
    sqrt = exp = log = log2 = log10 = rint = functools.partialmethod(_give, kind=float)
    is_integer = functools.partialmethod(_give, kind=bool)
    __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = item


for _kind, _names in _OPERATORS.items():
    for _name in _names.split():
        setattr(UnknownNumber, f"__{_name}__", functools.partialmethod(UnknownNumber._give, kind=_kind))


def unpickle(kind: str) -> UnknownNumber:
    return UnknownNumber(_KINDS[kind])


def is_unknown(value: object) -> bool:
    return type(value) is UnknownNumber


def _was_printed(value: object) -> bool:
    return type(value) is str and value.strip() in _printed


def _call(function: Function, /, *arguments: Any, **options: Any) -> Any:
    is_conversion = function in (float, int, bool)
    is_list = len(arguments) == 1 and isinstance(arguments[0], (list, tuple)) and not is_conversion
    values = arguments[0] if is_list else [hooks.as_number(argument) for argument in arguments]
    if function in (float, int) and any(map(_was_printed, values)):
        return UnknownNumber(function)
    if not any(map(is_unknown, values)):
        return function(*arguments, **options)
    if function not in (min, max):
        name = function.__name__
        return UnknownNumber(bool if name.startswith("is") else _KINDS.get(name, float))
    if options or any(hasattr(argument, "shape") for argument in arguments):
        return function(*arguments, **options)
    return UnknownNumber(_widest(*values))


def _convert(function: Function, /, *arguments: Any, **options: Any) -> Any:
    if any(function is getattr(builtins, name) for name in _CONVERSIONS):
        return _call(function, *arguments, **options)
    if isinstance(function, type) and function.__module__ in ("torch", "torch.cuda"):
        return hooks.construct(function, *arguments, **options)
    return function(*arguments, **options)


def _compared(value: Any, is_identity: bool) -> Any:
    if is_unknown(value) and value.kind is bool if is_identity else _was_printed(value):
        note_use(sys._getframe(1))
    return value


def _caught(error: BaseException | None = None) -> None:
    """With values there would have been no such exception, and the script would have gone another way."""
    error = error or sys.exc_info()[1]
    if isinstance(error, Exception) and IN_EXCEPTIONS.search(repr(error.args)):
        note_use(sys._getframe(1))


def _hook_call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.Call:
    call = ast.Call(ast.Name(f"__rehearse_{name}__", ast.Load()), list(arguments), [])
    return ast.fix_missing_locations(ast.copy_location(call, place))


def _watch_operands(node: ast.Compare) -> None:
    operands = [node.left, *node.comparators]
    constants = [operand.value for operand in operands if isinstance(operand, ast.Constant)]
    is_identity = isinstance(node.ops[0], (ast.Is, ast.IsNot))
    if any(type(value) is bool for value in constants) if is_identity else all(type(v) is str for v in constants):
        for at, operand in enumerate(operands):
            if not isinstance(operand, ast.Constant):
                operands[at] = _hook_call("compared", operand, operand, ast.Constant(is_identity))
        node.left, *node.comparators = operands


def compile_passing_unknowns(source: bytes, path: str) -> CodeType:
    """Redirects in the source what an unknown value has no say in: float(x), `x is True`, its text, its exceptions."""
    tree = ast.parse(source, path)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Compare):
            _watch_operands(node)
        elif isinstance(node, ast.ExceptHandler):
            node.body.insert(0, ast.copy_location(ast.Expr(_hook_call("caught", node)), node))
        elif (
            isinstance(node, ast.Call)
            and not all(isinstance(argument, ast.Constant) for argument in node.args)
            and (getattr(node.func, "id", None) in _CONVERSIONS or getattr(node.func, "attr", "").endswith("Tensor"))
        ):
            node.args.insert(0, node.func)
            node.func = ast.copy_location(ast.Name("__rehearse_convert__", ast.Load()), node.func)
    return compile(tree, path, "exec", dont_inherit=True)


def install() -> None:
    vars(builtins).update(__rehearse_convert__=_convert, __rehearse_compared__=_compared, __rehearse_caught__=_caught)
    for module, names in (
        (math, "exp log log2 log10 log1p sqrt pow fabs fsum isnan isinf isfinite isclose"),
        (statistics, "mean fmean median stdev"),
    ):
        for name in names.split():
            function = getattr(module, name)
            setattr(module, name, functools.wraps(function)(functools.partial(_call, function)))

    @wraps(json.JSONEncoder, "iterencode")
    def _(original: Function, encoder: Any, value: Any, *args: Any, **options: Any) -> Any:
        value = tree_map(lambda item: _IN_JSON if is_unknown(item) else item, value)
        return original(encoder, value, *args, **options)

    @wraps(json.JSONDecoder, "decode")
    def _(original: Function, decoder: Any, s: str) -> Any:
        value = original(decoder, s)
        return (
            tree_map(lambda item: UnknownNumber(float) if item == _IN_JSON else item, value) if _IN_JSON in s else value
        )

    @wraps(contextlib.suppress, "__exit__")
    def _(original: Function, context: Any, kind: Any, error: BaseException | None, trace: Any) -> Any:
        is_suppressed = original(context, kind, error, trace)
        if is_suppressed:
            _caught(error)
        return is_suppressed
