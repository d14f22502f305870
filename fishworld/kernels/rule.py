"""A user's function as kernels call it: frozen, and compiled with checks."""

import functools
from types import FunctionType
from typing import Any

import numba
from numba.core.registry import cpu_target
from numba.extending import is_jitted

from fishworld.inspecting import is_library, is_ours
from fishworld.kernels.cache import record_compilation
from fishworld.kernels.checking import CheckedCompiler, CheckedHelperCompiler, site_of
from fishworld.kernels.compiler import helper
from fishworld.kernels.freezing import Copier, Decoration, Frozen


class Rule(Frozen):
    """A frozen function that both Python and compiled code can call.

    Unless `checked` is False, its compiled form checks each index and each stored value, in all
    that it calls too. `role` names it in errors, as in "the rule reward".
    """

    def __init__(self, function: FunctionType, role: str, checked: bool) -> None:
        super().__init__(function)
        self.role = role
        self.checked = checked

    @functools.cached_property
    def as_helper(self) -> Any:
        """The helper that compiled code calls in its place."""
        return _HelperMaker(self).make()

    @functools.cached_property
    def failures(self) -> list[tuple[FunctionType, Exception]]:
        """The functions that it calls and that could not be compiled, innermost first."""
        return []

    @property
    def _numba_type_(self) -> Any:
        """Numba asks an unknown object for this."""
        helper_function = self.as_helper
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(helper_function)


class _HelperMaker(Copier):
    """Copies a rule and what it calls, and marks the copies for compiling.

    Our own helpers are copied too, so that they are checked when this rule calls them, and stay
    unchecked when our own kernels do.
    """

    def __init__(self, rule: Rule) -> None:
        super().__init__()
        self._rule = rule
        self._with_signatures: list[tuple[Any, tuple[Any, ...]]] = []

    def make(self) -> Any:
        """The rule's helper. What was declared with signatures is compiled now, as Numba does."""
        function = self.copy_function(self._rule.__wrapped__)
        for dispatcher, _ in self._with_signatures:
            record_compilation(dispatcher.py_func)
        for dispatcher, signatures in reversed(self._with_signatures):  # Callees come first.
            for signature in signatures:
                dispatcher.compile(signature)
            dispatcher.disable_compile()
        return function

    def takes_function(self, function: Any) -> bool:
        if is_jitted(function) or hasattr(function, "jit_options"):
            return self._rule.checked and not hasattr(function, "is_trusted")
        return hasattr(function, "decoration") or is_ours(function.__module__)

    def takes_module(self, name: str) -> bool:
        return is_ours(name) or not is_library(name)

    def decorate(self, copy: Any, decoration: Decoration) -> Any:
        copy.__module__ = __name__  # Numba imports a function's module, and the user's may be gone.
        options = dict(decoration.options)
        if self._rule.checked:
            copy.site = site_of(copy.__code__, self._rule.__wrapped__.__code__, self._rule.role)
            copy.failures = self._rule.failures
            compiler = CheckedCompiler if decoration.is_dispatcher else CheckedHelperCompiler
            options |= {"boundscheck": True, "pipeline_class": compiler}
        if not decoration.is_dispatcher:
            return helper(copy, **options)
        dispatcher = numba.jit(copy, **options)
        if decoration.signatures:
            self._with_signatures.append((dispatcher, decoration.signatures))
        return dispatcher
