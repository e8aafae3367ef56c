"""Logs a line for each event, on standard error."""

import sys
from typing import Literal

import structlog


def configure_logging(style: Literal["logfmt", "json"]) -> None:
    logfmt = structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"])
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer() if style == "json" else logfmt,
        ],
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
