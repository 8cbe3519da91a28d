"""A function bound to its arguments, which Python and compiled code can both run.

States are composed by holding one another's calls. To compiled code a call is only an address,
so each function is compiled once, whatever it is combined with, and the function behind the
address may as well be plain Python.
"""

from collections.abc import Callable, Iterable, Iterator
from types import MethodType
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from sansregret.compiled import frames
from sansregret.compiled.entries import entry_for, launcher, recall
from sansregret.compiled.jit import intrinsic


class Call:
    """`Call(function, *arguments)`, or `Call(state.method, *arguments)`.

    Arguments are numbers, arrays, other calls, and NamedTuples of these, whose methods compiled
    code can use. Results come back through the arrays. Compilation waits for the first run.
    """

    def __init__(self, function: Callable[..., None], *arguments: Any) -> None:
        if isinstance(function, MethodType):
            arguments = function.__self__, *arguments
            function = function.__func__
        self.function = function
        self._frame = np.empty(0, np.int64)
        self.rebind(*arguments)

    def rebind(self, *arguments: Any) -> None:
        """Swap the arguments for others of the same layout. The address stays."""
        self.arguments = arguments
        self._words: list[int] = []
        self._layout = frames.flatten(
            self._compiled_arguments(), self._words, frames.is_checked(self.function)
        )
        self._entry = recall(self.function, self._layout)
        if not self._frame.size:
            self._frame = np.empty(len(self._words) + 2, np.int64)
            self._address: int = frames.address_of(self._frame)
        self._write_frame()

    def sibling(self, function: Callable[..., None]) -> "Call":
        """Another of our functions on the same arguments, which need not be laid out again."""
        call = Call.__new__(Call)
        vars(call).update(vars(self), function=function, _frame=self._frame.copy())
        call._address, call._entry = frames.address_of(call._frame), recall(function, self._layout)
        call._write_frame()
        return call

    def __call__(self) -> None:
        if self._entry is None:
            self._entry = entry_for(self.function, self._layout)
            self._write_frame()
        launcher()(self._address)

    def __index__(self) -> int:
        return self._address

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function, *self.arguments)

    def _compiled_arguments(self) -> tuple[Any, ...]:
        return self.arguments

    def _write_frame(self) -> None:
        if self._entry is None:
            self._frame[:2] = entry_for(_through_python, (tuple, (int,))), id(self)
        else:
            self._frame[:-1] = self._entry, *self._words


class PythonCall(Call):
    """A call that is never compiled, so that its function and arguments can be anything."""

    def __call__(self) -> None:
        self.function(*self.arguments)

    def _compiled_arguments(self) -> tuple[Any, ...]:
        return ()


class LazyCall(Call):
    """For a rare path, whose arrays are not worth allocating until it is first taken."""

    def __init__(self, make: Callable[[], Call]) -> None:
        self._make: Callable[[], Call] | None = make
        super().__init__(_forward, 0)
        self._entry = None
        self._write_frame()

    def __call__(self) -> None:
        if self._make is not None:
            self.rebind(self._make())
            self._make = None
        super().__call__()


def _forward(call: int) -> None:
    frames.invoke(call)


class Calls:
    """Any number of calls, which compiled code sees as one array."""

    def __init__(self, calls: Iterable[Call]) -> None:
        self._calls = list(calls)
        self.addresses = np.array([call.__index__() for call in self._calls], np.int64)

    def __getitem__(self, number: int) -> Call:
        return self._calls[number]

    def __iter__(self) -> Iterator[Call]:
        return iter(self._calls)

    def __reduce__(self) -> tuple[Any, ...]:
        return Calls, (self._calls,)


class Snapshot:
    """Every array that a call can write to, as it is now. A `LazyCall` keeps only scratch."""

    def __init__(self, call: Call) -> None:
        arrays = {id(array): array for array in _arrays_in(call) if array.flags.writeable}
        self._copies = [(array, array.copy()) for array in arrays.values()]

    def restore(self) -> None:
        for array, copy in self._copies:
            array[...] = copy


def _arrays_in(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, Call):
        yield from _arrays_in(value.arguments)
    elif isinstance(value, tuple | Calls):
        for part in value:
            yield from _arrays_in(part)


def _through_python(call: int) -> None:
    _call_object(call)


@intrinsic
def _call_object(_typing: Any, identity: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(given[0], python.pyobj), [])
        python.decref(result)
        python.gil_release(lock)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(types.int64), emit
