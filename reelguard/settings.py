"""Every setting. Each is also a REELGUARD_* variable."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ByteSize, Field, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from reelguard.cores import usable_cores
from reelguard.errors import InvalidError, TooLargeError, describe


def _split(value: object) -> object:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REELGUARD_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Path("data")
    database_url: str | None = Field(None, pattern=r"^(sqlite|postgres(ql)?(\+psycopg)?)://")
    broker_url: str | None = Field(None, pattern=r"^rediss?://")
    storage_url: str | None = Field(None, pattern=r"^(s3://|file:///|/)")
    admin_key: str | None = Field(None, min_length=32, pattern=r"^[!-~]+$", repr=False)
    root_path: str = Field("", pattern=r"^(/[^/?#]+)*$")
    log_format: Literal["logfmt", "json"] = "logfmt"
    retention_days: float = Field(30, ge=0, le=36_500)
    keep_transcripts: bool = False

    allowed_hosts: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()
    fetch_seconds: float = Field(3600, gt=0)
    webhook_timeout_seconds: float = Field(15, gt=0)
    webhook_retry_seconds: Annotated[tuple[float, ...], NoDecode, BeforeValidator(_split)] = (
        5,
        300,
        *(hours * 3600 for hours in (0.5, 2, 5, 10, 14, 20, 24)),
    )

    models: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()
    nudity: bool = True
    device: Literal["auto", "cpu", "cuda"] = "auto"
    gpu_decoding: bool = False
    weights_dir: Path | None = None
    cache_dir: Path = Field(default_factory=lambda: Path.home() / ".cache" / "reelguard")

    max_upload_bytes: ByteSize = Field(ByteSize(20 * 2**30), gt=0)
    max_duration_seconds: float = Field(12 * 3600, gt=0)
    max_pixels: int = Field(8192 * 8192, gt=0, le=2**30)
    max_video_tracks: int = Field(16, gt=0)
    reserved_disk_bytes: ByteSize | None = None
    request_seconds: float = Field(30, gt=0)
    upload_idle_seconds: float = Field(120, gt=0)
    max_wait_seconds: float = Field(300, ge=0)
    max_queued: int = Field(10_000, ge=1)
    max_queued_low: int = Field(1_000_000, ge=1)
    requests_per_minute: int = Field(60_000, ge=1)

    workers: int = Field(default_factory=lambda: max(2, usable_cores() // 4), ge=1)
    threads: int = Field(default_factory=lambda: min(8, usable_cores()), ge=1)
    precision: Literal["auto", "f32"] = "auto"
    max_attempts: int = Field(3, ge=1)
    lease_seconds: float = Field(20, ge=1)
    stall_seconds: float = Field(45, gt=0)

    max_job_memory_bytes: ByteSize | None = Field(None, gt=0)
    max_cpu_seconds: float = Field(30, gt=0)
    max_cpu_seconds_per_second: float = Field(120, gt=0)
    max_cpu_seconds_per_megabyte: float = Field(1000, gt=0)

    @property
    def disabled_detectors(self) -> tuple[str, ...]:
        return () if self.nudity else ("nudity",)

    def require_size(self, size: int) -> None:
        if size > self.max_upload_bytes:
            raise TooLargeError(
                "too_large",
                f"The file is larger than the limit of {self.max_upload_bytes.human_readable()} "
                "(REELGUARD_MAX_UPLOAD_BYTES).",
            )


def load_settings(**options: Any) -> Settings:
    """Read the environment. Options that are not None override it."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        named = ({**e, "loc": [f"REELGUARD_{e['loc'][0]}".upper()]} for e in error.errors())
        raise InvalidError("invalid_setting", describe(named)) from None
