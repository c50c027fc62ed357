"""The console in the browser, and the HTTP API."""

from ..errors import needs_extra

with needs_extra("web", "--web"):
    from .server import Console, host_and_port, invitation, token_for

__all__ = ["Console", "host_and_port", "invitation", "token_for"]
