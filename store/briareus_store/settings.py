"""Everything that the environment can set, each as BRIAREUS_<NAME>. docs/deployment.md has the table."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from briareus.table.limits import Limits

_SCHEMES = {
    "database_url": ("postgresql://", "postgres://", "postgresql+psycopg://"),
    "broker_url": ("redis://", "rediss://"),
}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BRIAREUS_", env_nested_delimiter="__", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    data_dir: Path = Path("briareus-data")
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    workers: PositiveInt = Field(default_factory=lambda: min(4, os.cpu_count() or 1))
    lease_seconds: float = Field(default=15, ge=3, le=3600)
    step_seconds: PositiveFloat = 1800
    max_unfinished_jobs: PositiveInt = 1000
    max_json_bytes: PositiveInt = 128 * 2**20
    retention_days: float | None = Field(default=None, gt=0, le=36_500)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    limits: Limits = Limits()

    @property
    def embedded(self) -> bool:
        return self.database_url is None

    @field_validator(*_SCHEMES)
    @classmethod
    def _known_scheme(cls, url: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        schemes = _SCHEMES[str(info.field_name)]
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError(f"The URL must begin with {schemes[0]}")
        return url

    @model_validator(mode="after")
    def _both_urls_or_neither(self) -> Self:
        if (self.database_url is None) != (self.broker_url is None):
            raise ValueError("Set both BRIAREUS_DATABASE_URL and BRIAREUS_BROKER_URL, or neither.")
        return self
