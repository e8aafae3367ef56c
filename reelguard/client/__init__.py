"""The Python client. It loads no server or model code."""

from reelguard.client.events import Event, verify_webhook
from reelguard.client.jobs import Client, JobFailedError, Progress
from reelguard.client.sending import ApiError

__all__ = ["ApiError", "Client", "Event", "JobFailedError", "Progress", "verify_webhook"]
