"""How every kernel is compiled and called. Only this and `cache` use Numba's private API."""

import contextlib
import functools
import importlib
from collections.abc import Callable
from typing import Any, Generic, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, register_jitable, typeof_impl

from fishworld.kernels.cache import KernelCache
from fishworld.kernels.interpreter import Function, interpreted, with_typed_numbers

# Without Numba's runtime there is no reference counting, which costs more than a step.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile and cache a function that Python calls. No compiled code may allocate arrays.

    Kernels are serial and release the GIL: Numba's own thread pool kills forked children.
    """
    if numba.config.DISABLE_JIT:
        return interpreted(function)
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        dispatcher._cache = KernelCache(dispatcher)
    return cast(Function, dispatcher)


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A helper runs only as part of a kernel, so it is not optimised or assembled by itself."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Keeps a copy for its callers.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def helper(function: Function, **options: Any) -> Function:
    """Let compiled code call a function. Called from Python, it runs as plain Python."""
    if numba.config.DISABLE_JIT:
        return with_typed_numbers(function)
    options.setdefault("forceinline", False)  # Or it would take its caller's.
    cast(Any, function).jit_options = repr(
        (_OPTIONS, {k: sorted(v) if isinstance(v, set) else v for k, v in options.items()})
    )
    register = register_jitable(pipeline_class=_HelperCompiler, **_OPTIONS, **options)
    return cast(Function, register(function))


def merged(function: Function) -> Function:
    """Paste a function into its callers, so it can return arrays and is not compiled alone."""
    return cast(Function, numba.njit(function, inline="always"))


def inline(function: Function) -> Function:
    """A helper that is merged into its callers: for small ones, and those in inner loops."""
    return helper(function, forceinline=True)


def vectorised(function: Function) -> Function:
    """A helper whose sums may be reordered, so that they use vector instructions."""
    return helper(function, fastmath={"reassoc", "nsz"})


def compile_in(kind: type, **constants: int) -> None:
    """Make these fields of a named tuple constants, in all kernels that are given one."""

    @typeof_impl.register(kind)  # type: ignore[untyped-decorator]
    def typeof(value: Any, context: Any) -> Any:
        fields = {name: typeof_impl(field, context) for name, field in value._asdict().items()}
        fields |= {name: types.literal(constant) for name, constant in constants.items()}
        return types.NamedTuple(tuple(fields.values()), kind)


def bind(function: Function, *example: Any) -> Function:
    """Return `function` for arguments typed like `example`, without Numba's type lookup.

    The lookup costs more than a single world's step. The caller must pass those exact types.
    """
    if numba.config.DISABLE_JIT:
        return function
    signature = tuple(numba.typeof(argument) for argument in example)
    return cast(Function, cast(Any, function).compile(signature))


class Bound(Generic[Function]):
    """`call` is a kernel that `bind`s itself at its first call, and again in a copy or pickle."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self.call = cast(Function, self._bind_and_call)

    def _bind_and_call(self, *arguments: Any) -> Any:
        self.call = bind(self._function, *arguments)
        return self.call(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        function = cast(Any, self._function)
        return _bound_by_name, (function.__module__, function.__name__)


def _bound_by_name(module: str, name: str) -> Bound[Any]:
    return Bound(getattr(importlib.import_module(module), name))


def frozen_call(function: Callable[..., int], *arguments: Any) -> Callable[[], int]:
    """`partial(function, *arguments)` for a kernel that returns an integer, but unpacked only once.

    Numba's unpacking of a world's many arrays costs several times as much as its step.
    """
    if numba.config.DISABLE_JIT:
        return functools.partial(function, *arguments)
    signature = tuple(numba.typeof(argument) for argument in arguments)
    cast(Any, function).compile(signature)
    compiled = cast(Any, function).overloads[signature]
    if compiled.signature.return_type != types.int64:
        raise TypeError(f"{function} must return an integer")
    entry = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    size = sum(
        compiled.target_context.get_abi_sizeof(compiled.target_context.get_value_type(each)) + 16
        for each in signature
    )
    frame = np.zeros(size // 8 + 4, np.int64)
    _freeze(frame.ctypes.data, entry, arguments)
    call: Any = functools.partial(bind(_thaw, frame.ctypes.data), frame.ctypes.data)
    call.kept_alive = frame, arguments
    return cast(Callable[[], int], call)


def _call_address(context: Any, builder: Any, address: Any, kinds: Any, values: Any) -> Any:
    """Call compiled code that returns an integer, and pass on any exception."""
    convention = context.call_conv
    pointer = builder.inttoptr(
        address, convention.get_function_type(types.int64, kinds).as_pointer()
    )
    status, result = convention.call_function(builder, pointer, types.int64, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@intrinsic  # type: ignore[untyped-decorator]
def _write_frame(typing: Any, frame: Any, entry: Any, arguments: Any) -> Any:
    """A frame holds the address of its reader, that of the kernel, and the kernel's arguments."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        convention, word = context.call_conv, ir.IntType(64)
        layout = ir.LiteralStructType([word, word, values[2].type])
        kind = convention.get_function_type(types.int64, [types.int64])
        reader = ir.Function(builder.module, kind, builder.module.get_unique_name("read_frame"))
        reader.linkage = "internal"
        body = ir.IRBuilder(reader.append_basic_block())
        [address] = convention.get_arguments(reader)
        _, target, kept = cgutils.unpack_tuple(
            body, body.load(body.inttoptr(address, layout.as_pointer()))
        )
        convention.return_value(
            body,
            _call_address(context, body, target, arguments.types, cgutils.unpack_tuple(body, kept)),
        )
        parts = builder.ptrtoint(reader, word), values[1], values[2]
        builder.store(
            cgutils.pack_struct(builder, parts), builder.inttoptr(values[0], layout.as_pointer())
        )

    return types.void(frame, entry, arguments), generate


@intrinsic  # type: ignore[untyped-decorator]
def _read_frame(typing: Any, frame: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        reader = builder.load(builder.inttoptr(values[0], ir.IntType(64).as_pointer()))
        return _call_address(context, builder, reader, [types.int64], values)

    return types.int64(frame), generate


@intrinsic  # type: ignore[untyped-decorator]
def _read_anew(typing: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(
            context.make_array(counter)(context, builder, values[0]).data, "acquire", 8
        )

    return types.int64(counter), generate


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # To read, soon, data.

    return types.void(array, index), generate


prefetch: Callable[[Any, Any], None] = (lambda *_: None) if numba.config.DISABLE_JIT else _prefetch
"""Start to bring `array[index]` into the processor's cache, and do not wait for it."""


@inline
def as_int(value: Any) -> int:
    """Widen a small or unsigned integer: each other type would compile its callees again."""
    return np.int64(value)  # type: ignore[return-value]


@kernel
def _freeze(frame: int, entry: int, arguments: tuple[Any, ...]) -> None:
    _write_frame(frame, entry, arguments)


@kernel
def _thaw(frame: int) -> int:
    return _read_frame(frame)  # type: ignore[no-any-return]


@kernel
def spin_while(counter: Any, value: int, n_reads: int) -> None:
    """Wait, without the GIL and not for long, for another thread to change `counter[0]`."""
    for _ in range(n_reads):
        if _read_anew(counter) != value:
            return
