"""Where the offscreen context lives.

It has a thread of its own, so any thread may call and an application's own current context is
never disturbed. A forked child cannot use the driver that its parent loaded, whose threads did
not survive the fork, so it starts a helper process in place of the thread.
"""

import atexit
import contextlib
import ctypes
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

from glbp_gl.errors import BackendError

T = TypeVar("T")
Outcome = tuple[Any, BaseException | None]

_PUMP_EVERY = 0.05 if sys.platform == "win32" else None  # seconds
_PM_REMOVE = 1


class Host(Protocol):
    def call(self, function: Callable[..., T], *arguments: Any) -> T: ...


def pump_messages() -> None:
    """Answer this thread's messages on Windows, where even an offscreen context has a window.

    A program that broadcasts to all windows, as Explorer and installers do, waits for each.
    """
    if sys.platform == "win32":
        from ctypes import wintypes

        user, message = ctypes.windll.user32, wintypes.MSG()
        while user.PeekMessageW(ctypes.byref(message), None, 0, 0, _PM_REMOVE):
            user.DispatchMessageW(ctypes.byref(message))


def _attempt(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Outcome:
    try:
        return function(*arguments), None
    except Exception as error:
        return None, error


def _unwrap(outcome: Outcome) -> Any:
    if outcome[1] is not None:
        raise outcome[1]
    return outcome[0]


class Thread:
    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="glbp OpenGL", daemon=True)
        self._thread.start()
        atexit.register(self._stop)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        if not self._thread.is_alive():
            raise BackendError("the OpenGL thread has stopped, because Python is exiting")
        reply: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
        self._requests.put((function, arguments, reply))
        return cast("T", _unwrap(reply.get()))

    def _serve(self) -> None:
        while request := self._next_request():
            request[2].put(_attempt(request[0], request[1]))
            del request

    def _next_request(self) -> Any:
        while True:
            pump_messages()
            with contextlib.suppress(queue.Empty):
                return self._requests.get(timeout=_PUMP_EVERY)

    def _stop(self) -> None:
        """A driver that is unloaded in the middle of a call crashes."""
        self._requests.put(None)
        self._thread.join()


class Process:
    """Functions and their arguments must be picklable. The helper ends when its pipe closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._started: subprocess.Popen[bytes] | None = None

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            # Taken out while in use, so that an interrupted exchange is never resumed.
            child, self._child = self._child or self._start(), None
            assert child.stdin
            assert child.stdout
            try:
                pickle.dump((function, arguments), child.stdin, pickle.HIGHEST_PROTOCOL)
                child.stdin.flush()
                outcome = pickle.load(child.stdout)
                self._child = child
            except (EOFError, BrokenPipeError):
                raise BackendError("the OpenGL helper process ended unexpectedly") from None
            finally:
                if self._child is None:
                    child.kill()
        return cast("T", _unwrap(outcome))

    def close(self) -> None:
        """End the helper, even in the middle of a call."""
        if self._started is not None:
            self._started.kill()
            self._started.wait()

    def _start(self) -> "subprocess.Popen[bytes]":
        self._started = python_process(__name__, subprocess.PIPE)
        return self._started


def python_process(
    module: str, stdout: int, stderr: int | None = None
) -> "subprocess.Popen[bytes]":
    """A new interpreter with this one's packages, which runs the module's `serve`."""
    command = [sys.executable, "-P", "-c", f"from {module} import serve; serve()"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, env=environment
    )


def serve() -> None:
    """The helper process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a driver prints must not land in the pipe
    try:
        while True:
            pickle.dump(_attempt(*pickle.load(sys.stdin.buffer)), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)
