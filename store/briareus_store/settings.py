"""Everything that the environment can set, each as BRIAREUS_<NAME>."""

import os
from pathlib import Path
from typing import Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from briareus.table.limits import Limits


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BRIAREUS_", env_nested_delimiter="__", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    data_dir: Path = Path("briareus-data")
    workers: PositiveInt = Field(default_factory=lambda: min(4, os.cpu_count() or 1))
    lease_seconds: PositiveFloat = 15
    limits: Limits = Limits()

    @property
    def embedded(self) -> bool:
        return self.database_url is None

    @model_validator(mode="after")
    def _both_urls_or_neither(self) -> Self:
        if (self.database_url is None) != (self.broker_url is None):
            raise ValueError("Set both BRIAREUS_DATABASE_URL and BRIAREUS_BROKER_URL, or neither.")
        return self
