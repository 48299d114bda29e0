"""Finding cameras."""

import importlib
import re
import sys
from typing import NamedTuple

from glbp_gl.errors import SourceError
from glbp_gl.images import Source, has_ffmpeg, require_ffmpeg

_DRIVERS = {"darwin": "avfoundation", "win32": "dshow"}
_SCREEN = re.compile(r"Capture screen [0-9]+")  # which AVFoundation lists after the cameras


class Camera(NamedTuple):
    number: int
    name: str
    device: str


def _driver() -> str:
    return _DRIVERS.get(sys.platform, "v4l2")


def _can_list() -> bool:
    """The last PyAV for macOS 13 on Apple silicon reads video, but cannot find cameras."""
    return has_ffmpeg() and hasattr(importlib.import_module("av"), "enumerate_input_devices")


def list_cameras() -> list[Camera]:
    if not _can_list():
        return []
    import av

    try:
        found = [
            d
            for d in av.enumerate_input_devices(_driver())
            if "video" in (d.media_types or ["video"]) and not _SCREEN.fullmatch(d.description)
        ]
    except (av.FFmpegError, ValueError):
        return []
    # On Linux, camera N is /dev/videoN, as it is in other programs.
    numbers = (re.fullmatch(r"/dev/video([0-9]+)", device.name) for device in found)
    return sorted(
        Camera(int(match[1]) if match else n, device.description or device.name, device.name)
        for n, (device, match) in enumerate(zip(found, numbers, strict=True))
    )


def open_camera(wanted: str, size: tuple[int, int] | None, rate: float | None) -> Source:
    """The camera with this number or device path, or whose name contains this text."""
    require_ffmpeg("a camera")
    if not _can_list():
        raise SourceError(
            "a camera needs PyAV 18 or later: `pip install -U av`, which on Apple silicon needs "
            "macOS 14"
        )
    from glbp_gl.streaming import capture

    cameras, driver = list_cameras(), _driver()
    matches = [c for c in cameras if wanted in (str(c.number), c.name, c.device)]
    if not matches and not wanted.isdigit():
        matches = [c for c in cameras if wanted.casefold() in c.name.casefold()]
    if len({camera.name for camera in matches}) != 1:
        listing = "; ".join(f"{c.number}: {c.name}" for c in cameras) or "none was found"
        raise SourceError(
            f"{'more than one' if matches else 'no'} camera matches {wanted!r} ({listing})"
        )
    camera = matches[0]
    kind, address = {
        "v4l2": (capture.Video4Linux, camera.device),
        "avfoundation": (capture.AVFoundation, f"{camera.device}:none"),
        "dshow": (capture.DirectShow, f"video={camera.device}"),
    }[driver]
    return kind(f"camera {camera.number} ({camera.name})", address, driver, size, rate)
