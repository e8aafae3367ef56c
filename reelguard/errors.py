"""Errors that a user can act on. Each has a stable code and a message that names the cause."""

from collections.abc import Iterable, Mapping
from typing import Any


class ReelguardError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class InvalidError(ReelguardError):
    """The request, policy or setting makes no sense."""


class NotFoundError(ReelguardError):
    """This tenant has no such thing."""


class ConflictError(ReelguardError):
    """The thing's present state doesn't allow it."""


class HeldError(ConflictError):
    def __init__(self, what: str) -> None:
        super().__init__("legal_hold", f"The video is under a legal hold, so it can't be {what}.")


class TooLargeError(ReelguardError):
    """More bytes than the limit allows."""


class DiskFullError(ReelguardError):
    def __init__(self) -> None:
        super().__init__("disk_full", "The server's disk is full, so nothing was stored.")


class UnavailableError(ReelguardError):
    """The service's own database, storage or broker is away. `cause` is for the operator only."""

    def __init__(self, what: str, cause: str = "") -> None:
        super().__init__(f"{what}_unavailable", f"The {what} can't be reached.")
        self.args = (f"{self.message} {cause}".strip(),)


class TransientError(ReelguardError):
    """Someone else's server failed, and may not next time."""

    retry_after = 10


class DetectorError(TransientError):
    """A detector raised an error, or gave an answer that makes no sense."""

    retry_after = 0

    def __init__(self, name: str, what: str) -> None:
        super().__init__("detector_failed", f"The detector {name!r} {what}.")


class UnreadableError(ReelguardError):
    """The file can't be examined, and trying again would not help."""


def describe(errors: Iterable[Mapping[str, Any]]) -> str:
    """Put pydantic's validation errors on one line, each with the key that it is about."""
    lines: list[str] = []
    for error in errors:
        # A list whose only item is wrong is also called too short, which would mislead.
        if lines and error["type"] == "too_short":
            continue
        where = ".".join(str(part) for part in error["loc"])
        what = "unknown key" if error["type"] == "extra_forbidden" else error["msg"]
        what = what.removeprefix("Value error, ").replace("a valid tuple", "a list")
        lines.append(f"{where}: {what}" if where else what)
    return "; ".join(lines)
