"""How every kernel is compiled and called.

A kernel is a compiled function that Python calls, and a helper is one that only compiled code
calls. No module outside this package uses Numba's private API.
"""

import contextlib
import functools
import pkgutil
from collections.abc import Callable, Hashable
from typing import Any, Generic, cast

import numba
import numpy as np
from llvmlite import ir
from llvmlite.binding import Linkage
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target
from numba.extending import intrinsic, is_jitted, register_jitable, typeof_impl

from fishworld.kernels.cache import KernelCache, record_compilation
from fishworld.kernels.interpreter import Function, interpreted, with_typed_numbers

# Without Numba's runtime there is no reference counting, which costs more than a step.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile and cache a function that Python calls. No compiled code may allocate arrays.

    Kernels are serial and release the GIL: Numba's own thread pool kills forked children.
    """
    if numba.config.DISABLE_JIT:
        return interpreted(function)
    compiled = numba.njit(function, nogil=True, pipeline_class=_KernelCompiler, **_OPTIONS)
    return _cached(cast(Function, compiled))


def _cached(function: Function) -> Function:
    """Give a compiled function our disk cache."""
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        cast(Any, function)._cache = KernelCache(function)
    return function


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A kernel calls its own copies of other functions, and never another kernel's.

    Copies are optimised apart, and so may add in different orders. If the first to be loaded served
    everyone, a result's last digit would depend on what ran before, and on the disk cache.
    """

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Keeps a copy for kernels that call this one.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._finalize_final_module()


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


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


class HelperCompiler(Compiler):  # type: ignore[misc]
    """Numba's usual compiler, without the work that only a function called from Python needs."""

    def compile_extra(self, function: Any) -> Any:
        record_compilation(function)
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _HelperOptions:
    """Tells Numba of a helper, and again in each process to which the helper is sent by value."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._function = function
        self.options = options
        register_jitable(**{"pipeline_class": HelperCompiler} | _OPTIONS | options)(function)

    def __reduce__(self) -> tuple[Any, ...]:
        return _HelperOptions, (self._function, self.options)

    def __repr__(self) -> str:
        """The same in every process, since it is part of a cache key."""
        ordered = {
            name: sorted(value) if isinstance(value, set) else value
            for name, value in self.options.items()
        }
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


def trusted(function: Function) -> Function:
    """An `inline` helper that checks its own arguments, so a user's rule calls it unchecked.

    Otherwise it and all that it calls would be compiled again, with checks, for each such rule.
    """
    function = inline(function)
    cast(Any, function).is_trusted = True
    return function


def vectorised(function: Function) -> Function:
    """A helper whose additions may be reordered, so that they use vector instructions."""
    return helper(function, fastmath={"reassoc", "nsz"})


def compile_in(kind: type, **constants: int) -> None:
    """Make these fields of a named tuple constants, in all kernels that are given one."""

    @typeof_impl.register(kind)  # type: ignore[untyped-decorator]
    def typeof(value: Any, context: Any) -> Any:
        fields = {name: typeof_impl(field, context) for name, field in value._asdict().items()}
        fields |= {name: types.literal(constant) for name, constant in constants.items()}
        return types.NamedTuple(tuple(fields.values()), kind)


_known_types: dict[Hashable, Any] = {}


def type_of(value: Any) -> Any:
    """`numba.typeof`, memoised. Numba takes milliseconds over a fish environment's records."""
    key = _what_decides_type(value)
    if key not in _known_types:
        _known_types[key] = numba.typeof(value)
    return _known_types[key]


def _what_decides_type(value: Any) -> Hashable:
    if isinstance(value, tuple):
        return type(value), *map(_what_decides_type, value)
    if type(value) is np.ndarray:
        flags = value.flags
        memory = flags.c_contiguous, flags.f_contiguous, flags.writeable
        return value.dtype, value.dtype.isalignedstruct, value.ndim, memory
    return cast(Hashable, numba.typeof(value))


def bind(function: Function, *example: Any) -> Function:
    """Return `function` for arguments typed like `example`, without Numba's type lookup.

    The lookup costs more than one environment's step. The caller must pass those exact types.
    """
    if numba.config.DISABLE_JIT:
        return function
    signature = tuple(map(type_of, example))
    return cast(Function, cast(Any, function).compile(signature))


class Bound(Generic[Function]):
    """Holds a kernel as `call`, which is bound to the types of its first call's arguments.

    Unlike the result of `bind`, it can be copied and pickled. The copy binds itself afresh.
    """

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
    """Unpickle a `Bound`, from its kernel or from that kernel's name."""
    if isinstance(function, str):
        return Bound(pkgutil.resolve_name(function))
    return Bound(_cached(function) if is_jitted(function) else function)  # Numba sends no cache.


class Made(Bound[Callable[..., Any]]):
    """A `Bound` for the kernel `maker(*arguments)`. A copy calls `maker` again, so cache that.

    It passes arguments as `frozen_call` does, so a kernel that is called both ways compiles once.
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
        del thaw.arguments  # Each call brings its own, so the first need not be kept alive.

        def call(*arguments: Any) -> Any:
            freeze(arguments)
            return thaw()

        self.call = call
        return call(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Made, self._recipe


def frozen_call(function: Callable[..., Any], *arguments: Any) -> Callable[[], int]:
    """`partial(function, *arguments)` for a kernel, but with the arguments unpacked only once.

    Numba's unpacking of an environment's many arrays costs more than its step. Keeping them in a
    `StructRef` would bring back reference counting, and half of that cost.
    """
    if numba.config.DISABLE_JIT:
        return functools.partial(function, *arguments)
    kind = type_of(arguments)
    unpacked = np.zeros(_size_of(kind) // 8 + 1, np.int64)
    address = unpacked.ctypes.data
    freeze = bind(_freeze, address, arguments)
    freeze(address, arguments)
    thaw = bind(_thawing(function, kind), address)
    call: Any = functools.partial(thaw, address)
    # The kernel knows these by their addresses alone, so the call must keep them alive.
    call.unpacked = unpacked
    call.arguments = arguments
    return cast(Callable[[], int], call)


@functools.cache
def _size_of(kind: Any) -> int:
    """How many bytes a value of this Numba type takes in compiled code."""
    context = cpu_target.target_context
    return int(context.get_abi_sizeof(context.get_value_type(kind)))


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
    """Leave the arguments at an address, in the form that compiled code uses."""
    _store(address, arguments)


@intrinsic  # type: ignore[untyped-decorator]
def _store(typing: Any, address: Any, value: Any) -> Any:
    """Write a value at an address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()))

    return types.void(address, value), generate


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing: Any, address: Any, kind: Any) -> Any:
    """Read a value of the type `kind` from an address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = context.get_value_type(kind.instance_type)
        return builder.load(builder.inttoptr(values[0], stored.as_pointer()))

    return kind.instance_type(address, kind), generate


@intrinsic  # type: ignore[untyped-decorator]
def _read_anew(typing: Any, counter: Any) -> Any:
    """Read `counter[0]` from memory, even in a loop: another thread may have changed it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(counter)(context, builder, values[0])
        return builder.load_atomic(array.data, "acquire", 8)

    return types.int64(counter), generate


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """The processor's instruction behind `prefetch`."""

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
