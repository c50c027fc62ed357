"""What every kind of source offers."""

from collections.abc import Generator
from typing import TypeAlias

from ..images import Pixels

Feed: TypeAlias = Generator[tuple[Pixels, float], None, None]
"""Yields each picture with its time in a recording, or 0 from a live camera.

It opens its device when first advanced, releases it when closed, and raises `CameraError` if
the device fails. Only a recording ends.
"""

SlowFeed: TypeAlias = Generator[tuple[Pixels, float] | None, None, None]
"""The same, but it may yield None until its first picture, so that it can be closed."""

Resolution: TypeAlias = tuple[int, int]
"""Width and height."""

STALL_S = 3.0
"""A camera that sends nothing for this long is lost."""

OPEN_S = 7.0
"""No call to a stream lasts longer. To open one, FFmpeg may listen to it for five seconds."""
