"""How every kernel is compiled and called. Only this and `cache` use Numba's private API."""

import contextlib
import functools
import pkgutil
from collections.abc import Callable
from typing import Any, Generic, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, is_jitted, register_jitable, typeof_impl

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
    return _cached(cast(Function, numba.njit(function, nogil=True, **_OPTIONS)))


def _cached(function: Function) -> Function:
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        cast(Any, function)._cache = KernelCache(function)
    return function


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


class _HelperOptions:
    """Tells Numba of a helper, and again in each process to which the helper is sent by value."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        register_jitable(pipeline_class=_HelperCompiler, **_OPTIONS, **options)(function)

    def __reduce__(self) -> tuple[Any, ...]:
        return _HelperOptions, (self._function, self._options)

    def __repr__(self) -> str:
        ordered = {k: sorted(v) if isinstance(v, set) else v for k, v in self._options.items()}
        return repr((_OPTIONS, ordered))


def helper(function: Function, **options: Any) -> Function:
    """Let compiled code call a function. Called from Python, it runs as plain Python."""
    if numba.config.DISABLE_JIT:
        return with_typed_numbers(function)
    options.setdefault("forceinline", False)  # Or it would take its caller's.
    cast(Any, function).jit_options = _HelperOptions(function, options)
    return function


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
        module, name = self._function.__module__, self._function.__qualname__
        is_ours = module.startswith("fishworld.") and name.isidentifier()
        return _bound_again, (f"{module}:{name}" if is_ours else self._function,)


def _bound_again(function: Any) -> Bound[Any]:
    if isinstance(function, str):
        return Bound(pkgutil.resolve_name(function))
    return Bound(_cached(function) if is_jitted(function) else function)  # Numba sends no cache.


class Made(Bound[Callable[..., Any]]):
    """A `Bound` for the kernel that a cached function makes. A copy asks that function again.

    It goes the way of `frozen_call`, so that a kernel that is called both ways is compiled once.
    """

    def __init__(self, maker: Callable[..., Callable[..., Any]], *arguments: Any) -> None:
        super().__init__(maker(*arguments))
        self._recipe = maker, *arguments

    def _bind_and_call(self, *arguments: Any) -> Any:
        if numba.config.DISABLE_JIT:
            return self._function(*arguments)
        thaw: Any = frozen_call(self._function, *arguments)
        [address] = thaw.args
        freeze = functools.partial(bind(_freeze, address, arguments), address)
        del thaw.arguments

        def call(*arguments: Any) -> Any:
            freeze(arguments)
            return thaw()

        self.call = call
        return call(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Made, self._recipe


def frozen_call(function: Callable[..., Any], *arguments: Any) -> Callable[[], int]:
    """`partial(function, *arguments)` for a kernel, but with the arguments unpacked only once.

    Numba's unpacking of a world's many arrays costs more than its step. Keeping them in a
    `StructRef` would bring back reference counting, and half of that cost.
    """
    if numba.config.DISABLE_JIT:
        return functools.partial(function, *arguments)
    kind, context = numba.typeof(arguments), cast(Any, function).targetctx
    kept = np.zeros(context.get_abi_sizeof(context.get_value_type(kind)) // 8 + 1, np.int64)
    address = kept.ctypes.data
    bind(_freeze, address, arguments)(address, arguments)
    call: Any = functools.partial(bind(_thawing(function, kind), address), address)
    call.kept, call.arguments = kept, arguments
    return cast(Callable[[], int], call)


@functools.cache
def _thawing(function: Any, kind: Any) -> Callable[[int], int]:
    """A kernel that does what `function` does, with arguments that `_freeze` left at an address."""
    body = function.py_func
    if not hasattr(body, "jit_options"):
        inline(body)  # A call to the kernel itself would have it optimised twice.

    def thaw(address: int) -> Any:
        return body(*_load(address, kind))

    return kernel(thaw)


@kernel
def _freeze(address: int, arguments: tuple[Any, ...]) -> None:
    _store(address, arguments)


@intrinsic  # type: ignore[untyped-decorator]
def _store(typing: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()))

    return types.void(address, value), generate


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing: Any, address: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = context.get_value_type(kind.instance_type)
        return builder.load(builder.inttoptr(values[0], stored.as_pointer()))

    return kind.instance_type(address, kind), generate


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
def spin_while(counter: Any, value: int, n_reads: int) -> None:
    """Wait, without the GIL and not for long, for another thread to change `counter[0]`."""
    for _ in range(n_reads):
        if _read_anew(counter) != value:
            return
