"""Sources of frames."""

from .camera import Camera, Frame, NoFrame

__all__ = ["Camera", "Frame", "NoFrame"]
