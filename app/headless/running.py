"""Running a job on files, which are all finished, or on a feed, which runs until it is stopped."""

import argparse
import contextlib
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from glbp_gl.app.batch import Batch
from glbp_gl.app.console import notice
from glbp_gl.app.headless.arguments import DISK_LIMIT, refuse_idle_options
from glbp_gl.app.headless.job import Job
from glbp_gl.app.headless.lines import Answered, Lines
from glbp_gl.app.headless.rolling_folder import MEGABYTE, RollingFolder
from glbp_gl.app.output_folder import inputs_and_folder
from glbp_gl.app.status import ERROR, FAILED, INTERRUPTED, STOP_SIGNALS
from glbp_gl.app.tables import print_rows

from glbp_gl.errors import ModelError
from glbp_gl.images import Named
from glbp_gl.models import expecting, live
from glbp_gl.streaming import NumberedFrame, frames, is_feed

#: What a table makes room for, so that its columns stay put.
_WIDEST: dict[str, list[Any]] = {"event": ["restored"], "frame": [999_999], "time": [9999.0]}


def run_job(job: Job[Any], inputs: list[str], arguments: argparse.Namespace) -> int:
    """Print the results, and return the exit status."""
    has_feed = any(map(is_feed, inputs))
    refuse_idle_options(arguments, has_feed)
    return (_run_feed if has_feed else _run_files)(job, inputs, arguments)


def _run_files(job: Job[Any], inputs: list[str], arguments: argparse.Namespace) -> int:
    inputs = [path for text in inputs for path in job.stand_ins(text)]
    mirrored = None if arguments.events else arguments.output
    paths, folder = inputs_and_folder(inputs, mirrored, job.endings)
    lines = Lines(job, arguments, folder or _rolling_folder(job, arguments), is_feed=False)
    batch = Batch(
        paths,
        job.doing,
        job.model.check,
        colour=job.colour,
        lazy=job.lazy,
        volumes=job.takes_clips,
        rate=arguments.rate,
    )
    answers = batch.in_bursts(lambda burst: _answered(job, burst))
    longest = [folder.usual_name(max(paths, key=len))] if folder else []
    expected = {**_WIDEST, "path": paths, "output": longest, **job.expected()}
    try:
        with expecting(len(paths)):
            print_rows(lines.of(answers), lines.columns, arguments.format, expected)
    except KeyboardInterrupt:
        _report_stop(lines, arguments.format)
        raise
    return ERROR if batch.failed else _status(job, lines)


def _run_feed(job: Job[Any], inputs: list[str], arguments: argparse.Namespace) -> int:
    if job.takes_clips:
        raise ModelError("this model answers for a whole clip, so it takes only files")
    names = "size", "rate", "pixels", "newest", "timeout"
    with frames(inputs, **{name: getattr(arguments, name) for name in names}) as feed:
        lines = Lines(job, arguments, _rolling_folder(job, arguments), is_feed=True)
        answers = (answer for frame in feed for answer in _answered_at_once(job, frame))
        expected = {**_WIDEST, **job.expected()}
        with _stopping(feed.stop) as stopped, live():
            print_rows(lines.of(answers), lines.columns, arguments.format, expected)
    if not stopped.is_set():
        notice(f"finished: {lines.summary}")
        return _status(job, lines)
    _report_stop(lines, arguments.format)
    # For what has no end, being stopped is success.
    return INTERRUPTED if feed.source.duration else ERROR if lines.summary.unsaved else 0


def _answered(job: Job[Any], burst: Iterable[NumberedFrame]) -> Iterator[Answered]:
    waiting: deque[NumberedFrame] = deque()

    def images() -> Iterator[Named]:
        for frame in burst:
            waiting.append(frame)
            yield frame.named

    return ((waiting.popleft(), result) for result in job.results(images()))


def _answered_at_once(job: Job[Any], frame: NumberedFrame) -> Iterable[Answered]:
    return [(frame, None)] if frame.lost else _answered(job, [frame])


def _rolling_folder(job: Job[Any], arguments: argparse.Namespace) -> RollingFolder | None:
    if not arguments.output:
        return None
    limit = (arguments.disk_limit or DISK_LIMIT) * MEGABYTE
    return RollingFolder(arguments.output, job.endings, limit)


def _status(job: Job[Any], lines: Lines) -> int:
    return (
        ERROR if lines.summary.unsaved else FAILED if job.failure in lines.summary.outcomes else 0
    )


def _report_stop(lines: Lines, form: str) -> None:
    notice(f"stopped: {lines.summary}")
    if form == "jsonl":
        print_rows([lines.summary.row()], (), form)


@contextlib.contextmanager
def _stopping(stop: Callable[[], None]) -> Iterator[threading.Event]:
    """The first signal lets the frame in hand be finished. A second one interrupts as usual."""
    stopped = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    taken = [
        n for n in STOP_SIGNALS if is_main and signal.getsignal(n) is signal.default_int_handler
    ]

    def handle(*_: object) -> None:
        if stopped.is_set():
            raise KeyboardInterrupt
        stopped.set()
        stop()

    for number in taken:
        signal.signal(number, handle)
    try:
        yield stopped
    finally:
        for number in taken:
            signal.signal(number, signal.default_int_handler)
