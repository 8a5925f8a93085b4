"""Calls Python references for kernel-test.

Each request and each reply is one line of JSON, followed by the `.npy` files whose lengths it lists.
A request of `null` ends a test.
"""

from __future__ import annotations

import sys

# The current folder is the user's package, whose files must not stand in for the modules below.
sys.path = [folder for folder in sys.path if folder]

import ast
import contextlib
import importlib.machinery
import importlib.util
import inspect
import io
import json
import os
import queue
import threading
import traceback
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

# The protocol gets descriptors of its own, so that references may print, and even read stdin.
REQUESTS = os.fdopen(os.dup(0), "rb")
REPLIES = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
for stream in (sys.stdout, sys.stderr):
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")

PACKAGE_ROOT = os.getcwd()
Message = tuple[dict[str, Any], list[bytes]]
MODULES: dict[str, ModuleType] = {}


class Refusal(Exception):
    """Holds the reply for a reference that cannot be used."""


def refuse(problem: str, unknown: str = "", known: list[str] | None = None) -> Refusal:
    return Refusal({"Refused": {"problem": problem, "unknown": unknown, "known": known or []}})


def send(reply: dict[str, Any], files: list[bytes]) -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
    REPLIES.write(json.dumps([reply, [len(file) for file in files]]).encode() + b"\n")
    REPLIES.writelines(files)
    REPLIES.flush()


def receive(requests: queue.SimpleQueue[Message]) -> None:
    """Runs in a thread, so that the end of the worker ends us even while a reference hangs."""
    for line in REQUESTS:
        request, lengths = json.loads(line)
        if request is None:
            os._exit(0)
        requests.put((request, [REQUESTS.read(length) for length in lengths]))
    os._exit(1)


def load(file: str, name: str) -> Callable[..., Any]:
    path = os.path.normpath(os.path.join(PACKAGE_ROOT, file))
    if path not in MODULES:
        # As when it is run as a script, it can import the modules beside it.
        sys.path.insert(0, os.path.dirname(path))
        # A child that `multiprocessing` spawns imports it by this name, which must not hide another module.
        stem = os.path.splitext(os.path.basename(path))[0]
        loader = importlib.machinery.SourceFileLoader(f"reference_{stem}" if stem in sys.modules else stem, path)
        spec = importlib.util.spec_from_file_location(loader.name, path, loader=loader)
        assert spec
        sys.modules[loader.name] = importlib.util.module_from_spec(spec)
        loader.exec_module(sys.modules[loader.name])
        MODULES[path] = sys.modules[loader.name]
    functions: dict[str, Callable[..., Any]] = {
        key: value for key, value in vars(MODULES[path]).items() if callable(value)
    }
    if name not in functions:
        raise refuse("does not exist", name, list(functions))
    return functions[name]


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """A function that `np.vectorize` has wrapped takes what the function inside does."""
    inner = function.pyfunc if isinstance(function, np.vectorize) else function
    return list(inspect.signature(inner).parameters.values())


def declared(function: Callable[..., Any]) -> dict[str, Any]:
    every = parameters(function)
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "required": [each.name for each in named if each.default is each.empty],
        "optional": [each.name for each in named if each.default is not each.empty],
        "takes_any": any(each.kind == each.VAR_KEYWORD for each in every),
    }


def array_from(file: bytes) -> Any:
    array = np.load(io.BytesIO(file))
    # An element that is a Rust array arrives as fields from `[0]` to such as `[2][3]`.
    last = (array.dtype.names or [""])[-1]
    if last.startswith("[") and "." not in last:
        lanes = tuple(int(index) + 1 for index in last[1:-1].split("]["))
        return array.view(array.dtype[0]).reshape(array.shape + lanes)
    return array


def value_from(text: str) -> Any:
    """The value that Rust prints as this text, or else the text, which suits an enum."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (SyntaxError, ValueError):
        return text


def call(function: Callable[..., Any], request: dict[str, Any], files: list[bytes]) -> Any:
    values = {name: value_from(text) for name, text in request["texts"]}
    values |= {name: np.random.default_rng(seed) for name, seed in request["seeds"]}
    for (name, is_buffer), file in zip(request["arrays"], files):
        array = array_from(file)
        is_number = array.ndim == 1 and not array.dtype.names
        values[name] = array if is_buffer else array.item() if is_number else array[0]
    every = parameters(function)
    by_position = [values.pop(each.name, each.default) for each in every if each.kind == each.POSITIONAL_ONLY]
    return function(*by_position, **values)


def results_in(returned: Any, names: list[str]) -> list[bytes]:
    if not isinstance(returned, Mapping):
        if len(names) > 1:
            raise refuse(f"must return a dict with the keys {names}, since the test has several results")
        returned = {names[0]: returned}
    for key in returned:
        if key not in names:
            raise refuse(f"returned `{key}`, which is not a `#[result]` of the test", str(key), names)
    return [file_from(returned.get(name), name) for name in names]


def as_array(result: Any) -> Any:
    """As `np.asarray`, but without rounding an integer, and also for the types that NumPy lacks."""
    if hasattr(result, "detach"):
        # PyTorch converts a tensor only if it is on the host, has no gradient and has one of NumPy's types.
        result = result.detach().cpu().resolve_conj()
        if result.is_floating_point() and result.element_size() < 4:
            result = result.float()
    array = np.asarray(result)
    if array.dtype.type.__module__.startswith("ml_dtypes"):
        return array.astype(np.float32)
    # Integers on both sides of 2^63 become floats, and an array of Python's own integers stays objects.
    if array.dtype.hasobject or (array.dtype == np.float64 and isinstance(result, (list, tuple))):
        items = np.asarray(result, dtype=object)
        if items.size and all(isinstance(item, (int, np.integer)) for item in items.flat):
            for dtype in (np.int64, np.uint64):
                if np.iinfo(dtype).min <= int(items.min()) and int(items.max()) <= np.iinfo(dtype).max:
                    return items.astype(dtype)
    return array


def file_from(result: Any, name: str) -> bytes:
    if result is None:
        raise refuse(f"returned nothing for `{name}`")
    array = as_array(result)
    if array.dtype in (np.longdouble, np.clongdouble):
        array = array.astype(np.float64 if array.dtype.kind == "f" else np.complex128)
    elif array.dtype.kind not in "biufcV" or array.dtype.hasobject:
        raise refuse(f"returned `{type(result).__name__}` with the dtype `{array.dtype}` for `{name}`, not numbers")
    file = io.BytesIO()
    np.save(file, array.copy(order="C") if np.isfortran(array) else array)
    return file.getvalue()


def answer(request: dict[str, Any], files: list[bytes]) -> Message:
    try:
        function = load(request["file"], request["function"])
        if request["call"] is None:
            return {"Declares": declared(function)}, []
        returned = call(function, request["call"], files)
        return {"Returned": None}, results_in(returned, request["call"]["results"])
    except Refusal as refusal:
        return refusal.args[0], []
    except BaseException as error:  # noqa: BLE001 (even `sys.exit` is a failure to report)
        return raised(error), []


def raised(error: BaseException) -> dict[str, Any]:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith("<"):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    summary = f"{type(error).__name__}: {error}".splitlines()[0].removesuffix(": ")
    text = "".join(lines).replace(PACKAGE_ROOT + os.sep, "")
    return {"Raised": {"summary": printable(summary), "traceback": printable(text)}}


def printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def serve_one_test() -> None:
    requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
    threading.Thread(target=receive, args=[requests], daemon=True).start()
    while True:
        send(*answer(*requests.get()))


def serve() -> None:
    send({"Ready": None}, [])
    # Only on Linux is it safe to fork with NumPy loaded. Elsewhere each test starts an interpreter.
    if sys.platform == "linux":
        while test := os.fork():
            code = os.waitstatus_to_exitcode(os.waitpid(test, 0)[1])
            with contextlib.suppress(BrokenPipeError):
                send({"Ended": code}, [])
            if code:
                os._exit(0)
    serve_one_test()


REPLIES.write(b"\nkernel-test\n")
try:
    import numpy as np
except ImportError as missing:
    send(raised(missing), [])
else:
    serve()
