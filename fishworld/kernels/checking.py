"""A compiler for users' rules, which turns mistakes that Numba ignores into clear errors.

Numba reads and writes past the end of an array, and stores 300 in a byte as 44. Code from this
compiler raises a `RuleError` instead, which names the rule, the function and the line.

`CheckedCompiler` is Numba's usual compiler with another last stage. That stage is called
**lowering**: it turns each typed statement into machine code. Ours, `_CheckedLowering`, adds a test
before each store and each integer division. Its methods run while compiling, and only generate the
tests, which run later. Numba can check indexes itself, so `_NamingConvention` only rewords that
error.
"""

import linecache
import math
import operator
import zlib
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.callconv import CPUCallConv
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.cpu import CPUContext
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from fishworld.errors import RuleError
from fishworld.inspecting import where
from fishworld.kernels.compiler import HelperCompiler

_LARGEST_INT64 = 2**63 - 1
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_NUMBERS = (types.Integer, types.Float, types.IntEnumMember)
"""The types whose values may not fit. A boolean fits anywhere."""
_VERSION = zlib.crc32(Path(__file__).read_bytes())

_codes: dict[str, CodeType] = {}
"""The code of each checked function, under a key that does not depend on where it was written."""


class Site(NamedTuple):
    """Which function is being checked, and for which rule. It is part of a kernel's cache key.

    It holds no path and no line number, so a function that has only moved keeps its cached kernels.
    """

    function: str
    """The function that is being checked, as a key of `_codes`."""
    rule: str
    """The rule that is, or that calls, this function, also as a key of `_codes`."""
    role: str
    """What an error calls the rule."""
    version: int = _VERSION
    """An edit to this file must not leave old checks in the cache."""


def site_of(function: CodeType, rule: CodeType, role: str) -> Site:
    """The site of a function that is a rule, or that this rule calls."""
    return Site(_key_for(function), _key_for(rule), role)


def _key_for(code: CodeType) -> str:
    """Keep a function's code in `_codes`, and return the key under which it is kept."""
    key = f"{code.co_qualname}:{zlib.crc32(code.co_code + code.co_linetable)}"
    _codes[key] = code
    return key


class _Message(NamedTuple):
    """An error's message, whose text is written only when the error is raised.

    Compiled code keeps an error's arguments as a pickle, and this class unpickles as a string. So a
    cached kernel names the file and line where the function is now, even if it has been moved.
    """

    site: Site
    lines_down: int
    """How many lines below the function's first the problem is."""
    problem: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _compose, tuple(self)


def _compose(site: Site, lines_down: int, problem: str) -> str:
    """The text of an error, which ends with the line of source, if Python can find that."""
    function = _codes[site.function]
    rule = _codes[site.rule]
    line = function.co_firstlineno + lines_down
    culprit = where(function, line)
    if function is not rule:
        culprit += f", which {where(rule)} calls,"
    source = linecache.getline(function.co_filename, line).strip()
    return f"in {site.role}, {culprit} {problem}\n    {source}".rstrip()


# The next three tests are compiled into the checked code, by `_CheckedLowering._evaluate`.


def _integer_fits(value: float, lowest: int, highest: int) -> bool:
    return lowest <= value <= highest


def _float_fits(value: float, lowest: int, highest: int) -> bool:
    return bool(lowest <= value < highest + 1.0 and value == np.floor(value))


def _stays_finite(value: float) -> bool:
    return abs(value) <= _LARGEST_FLOAT32 or not math.isfinite(value)


class _CheckedLowering(Lower):  # type: ignore[misc]
    """Generates a function's machine code, with a check before each store."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._function = self.func_ir.func_id.func
        self._lines_down = 0
        self.context.__class__ = _NamingContext  # Each lowering has its own copy of the context.
        self.context.lowering = self

    def message(self, problem: str) -> _Message:
        """The message for a problem on the line that is being compiled."""
        return _Message(self._function.site, self._lines_down, problem)

    def lower_inst(self, instruction: Any) -> None:
        """Generate the code for one statement, after a check if it stores a value."""
        self._follow(instruction.loc)
        if isinstance(instruction, ir.SetAttr):
            self._check_store(instruction.target, instruction.attr, instruction.value)
        elif isinstance(instruction, ir.StaticSetItem):
            self._check_store(instruction.target, instruction.index, instruction.value)
        elif isinstance(instruction, ir.SetItem):
            index = getattr(self.typeof(instruction.index.name), "literal_value", None)
            self._check_store(instruction.target, index, instruction.value)
        super().lower_inst(instruction)

    def lower_call(self, result_type: Any, call: Any) -> Any:
        """Generate a call, after a check if it is an array's `fill`, which stores a value too."""
        callee = self.typeof(call.func.name)
        if isinstance(callee, types.BoundFunction) and isinstance(callee.this, types.Array):
            method = self.func_ir.get_definition(call.func)
            if method.attr == "fill":
                self._check_store(method.value, None, *call.args)
        return super().lower_call(result_type, call)

    def lower_binop(self, result_type: Any, expression: Any, operation: Any) -> Any:
        """Generate an operation, after a check of the divisor if it divides whole numbers.

        Numba would give 0 for a division by zero. Floats need no check: they give infinity or NaN.
        """
        is_division = operation in (operator.floordiv, operator.mod)
        if is_division and isinstance(result_type, types.Integer):
            divisor = self.loadvar(expression.rhs.name)
            kind = self.typeof(expression.rhs.name)
            is_not_zero = self.context.cast(self.builder, divisor, kind, types.boolean)
            self._require(is_not_zero, "divides a whole number by zero")
        return super().lower_binop(result_type, expression, operation)

    def _follow(self, location: Any) -> None:
        """Note the line that is being compiled, for messages.

        A `merged` function is pasted into its caller, and its lines count as the line of the call.
        """
        code = self._function.__code__
        own_lines = {line for _, _, line in code.co_lines()}
        if location.filename == code.co_filename and location.line in own_lines:
            self._lines_down = location.line - code.co_firstlineno

    def _check_store(self, target: Any, index: Any, stored: Any) -> None:
        """Check a value that goes into an array, or into the field `index` of a record."""
        container = self.typeof(target.name)
        if isinstance(container, types.Record) and isinstance(index, str | int):
            field = index if isinstance(index, str) else list(container.fields)[index]
            slot, place = container.typeof(field), f"the field {field}"
        elif isinstance(container, types.Array):
            slot, place = container, "its array"
        else:
            return
        element = slot.dtype if isinstance(slot, types.Array) else slot
        self._check_value(self.loadvar(stored.name), self.typeof(stored.name), element, place)

    def _check_value(self, value: Any, kind: Any, element: Any, place: str) -> None:
        """Check that a value of the type `kind` stays the same as one of the type `element`."""
        if isinstance(kind, types.Optional):
            value = self.context.cast(self.builder, value, kind, kind.type)
            kind = kind.type
        if isinstance(kind, types.BaseTuple):  # It fills a slice.
            items = cgutils.unpack_tuple(self.builder, value)
            for item, item_kind in zip(items, kind, strict=True):
                self._check_value(item, item_kind, element, place)
        elif kind == element or not isinstance(kind, _NUMBERS):
            return
        elif isinstance(element, types.Integer | types.Boolean):
            self._check_whole_number(value, kind, element, place)
        elif element == types.float32 and isinstance(kind, types.Float):
            fits = self._evaluate(_stays_finite, (types.float64,), [value])
            self._require(fits, f"stores a value that does not fit {place}, of the type float32")

    def _check_whole_number(self, value: Any, kind: Any, element: Any, place: str) -> None:
        """Check that a number has no fraction, and lies in the range of the type `element`."""
        if element == types.boolean:
            lowest, highest = 0, 1
        else:
            lowest, highest = element.minval, min(element.maxval, _LARGEST_INT64)
        problem = (
            f"stores a value that does not fit {place}, which holds whole numbers from {lowest} "
            f"to {highest}"
        )
        if isinstance(kind, types.Float):
            test, wide = _float_fits, types.float64
            problem += ". To drop a fraction, write int(value)"
        else:
            # Numba's difference of two small unsigned numbers is a uint64, so its sign is restored.
            test, wide = _integer_fits, types.int64
        widened = self.context.cast(self.builder, value, kind, wide)
        limits = [self.context.get_constant(types.int64, limit) for limit in (lowest, highest)]
        fits = self._evaluate(test, (wide, types.int64, types.int64), [widened, *limits])
        self._require(fits, problem)

    def _evaluate(self, test: Any, kinds: tuple[Any, ...], values: list[Any]) -> Any:
        """Generate a call of the Python function `test`, for values of these types."""
        return self.context.compile_internal(self.builder, test, types.boolean(*kinds), values)

    def _require(self, holds: Any, problem: str) -> None:
        """Generate code that raises an error unless the generated condition `holds`."""
        with cgutils.if_unlikely(self.builder, self.builder.not_(holds)):
            self.call_conv.return_user_exc(self.builder, RuleError, (self.message(problem),))


class _NamingConvention(CPUCallConv):  # type: ignore[misc]
    """Replaces Numba's `IndexError`, which names no line, with a `RuleError` that does."""

    def return_user_exc(self, builder: Any, error: type, *arguments: Any, **keywords: Any) -> None:
        lowering = self.context.lowering
        # Numba's own subroutines have other builders, and are shared with unchecked functions.
        if error is IndexError and builder is lowering.builder:
            message = lowering.message("goes out of bounds: an index is outside its array or tuple")
            super().return_user_exc(builder, RuleError, (message,))
        else:
            super().return_user_exc(builder, error, *arguments, **keywords)


class _NamingContext(CPUContext):  # type: ignore[misc]
    """A context that raises its errors through `_NamingConvention`."""

    @property
    def call_conv(self) -> _NamingConvention:
        return _NamingConvention(self)


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLoweringPass(NativeLowering):  # type: ignore[misc]
    """The last stage of compiling, with `_CheckedLowering` in place of Numba's own."""

    _name = "checked_lowering"
    lowering_class = _CheckedLowering


class CheckedCompiler(Compiler):  # type: ignore[misc]
    """Numba's usual compiler, with checks. Give it as `pipeline_class`, with `boundscheck=True`.

    The function needs two attributes: its `site`, and a list of `failures` to compile.
    """

    def compile_extra(self, function: Any) -> Any:
        """Compile the function. If that fails, keep the cause in its `failures`."""
        try:
            return super().compile_extra(function)
        except Exception as error:  # Numba will report only that the caller's call is wrong.
            function.failures.append((function, error))
            raise

    def define_pipelines(self) -> list[Any]:
        """Numba's usual stages of compiling, with our lowering in place of its own."""
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_CheckedLoweringPass if stage is NativeLowering else stage, description)
            for stage, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class CheckedHelperCompiler(CheckedCompiler, HelperCompiler):
    """The same for a helper, which runs only as part of a kernel."""
