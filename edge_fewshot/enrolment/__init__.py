"""From a user's photos, videos and words to classes in the store."""

from .enroller import Enroller, Enrolment, Sources

__all__ = ["Enroller", "Enrolment", "Sources"]
