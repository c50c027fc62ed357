"""A built-in or USB camera."""

import os
import sys
from pathlib import Path

import cv2

from ..errors import CameraError
from .feed import Feed, Resolution

# The first frames are often too dark, and would be learnt as the empty scene.
_WARM_UP_FRAMES = 8


def webcam_numbers() -> list[int]:
    """The cameras worth trying. A Pi has many video devices that are codecs, not cameras."""
    if sys.platform != "linux":
        return [0, 1]
    return sorted(
        int(device.name.removeprefix("video"))
        for device in Path("/sys/class/video4linux").glob("video*")
        if "/usb" in str(device.resolve()) or "/platform/" not in str(device.resolve())
    )


def webcam_feed(number: int, resolution: Resolution | None) -> Feed:
    node = Path(f"/dev/video{number}") if sys.platform == "linux" else None
    if node and not node.exists():
        raise CameraError(
            f"There is no camera {number}. Plug it in, or choose another with --source "
            "('edge-fewshot doctor' lists them). '--source demo' needs no camera."
        )
    if node and not os.access(node, os.R_OK | os.W_OK):
        raise CameraError(
            f"You may not use {node}. Run 'sudo usermod -aG video $USER', then log in again."
        )
    capture = cv2.VideoCapture(number, cv2.CAP_V4L2 if node else cv2.CAP_ANY)
    try:
        if resolution:
            # Many webcams reach their full rate at larger sizes only when they compress.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, resolution[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, resolution[1])
        if not all(capture.grab() for _ in range(_WARM_UP_FRAMES)):
            raise CameraError(
                f"Camera {number} gives no picture. Close any other program that uses it, and "
                "allow this one in the system's privacy settings. For a Raspberry Pi ribbon "
                "camera, use '--source picam'."
            )
        # Some drivers repeat their last frame once unplugged.
        while (read := capture.read())[0] and (not node or node.exists()):
            yield read[1], 0
        raise CameraError(f"Camera {number} stopped sending pictures. Check its cable.")
    finally:
        capture.release()
