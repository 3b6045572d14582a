"""What a job can be told. Each stage declares its own options beside its code; every one is optional."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import Field, ValidationError

from briareus.checks.options import CheckOptions, VerdictOptions
from briareus.documents import OptionGroup
from briareus.errors import InvalidOptions
from briareus.models.options import ModelOptions
from briareus.scaling.options import ScalingOptions
from briareus.selection.options import SelectionOptions
from briareus.table.options import ColumnOptions, ReadingOptions


class Options(OptionGroup):
    """What a job is told. Every option may be left out."""

    columns: dict[str, ColumnOptions] = Field(default={}, examples=[{"total": {"role": "output"}}])
    """Overrides for single columns, by name."""
    reading: ReadingOptions = ReadingOptions()
    scaling: ScalingOptions = ScalingOptions()
    selection: SelectionOptions = SelectionOptions()
    model: ModelOptions = ModelOptions()
    checks: CheckOptions = CheckOptions()
    exclude_keys: list[str] = Field(default=[], max_length=100_000, examples=[["A0137"]])
    """Rows known to be bad, by key. They are left out of every fit, and still checked."""
    reference: str | None = Field(default=None, min_length=1, max_length=64)
    """An earlier job's id or alias. Its models are applied to this table in place of fitting, with a verdict."""
    verdict: VerdictOptions = VerdictOptions()
    sample_rows: int = Field(default=20_000, ge=100, le=200_000)
    """Scalings and models are fitted on a sample of about this many rows, then applied to every row."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The same table, options and seed give the same results."""

    @classmethod
    def parse(cls, given: str | Mapping[str, Any]) -> Self:
        """From JSON text or a mapping, with an error that says what to change."""
        try:
            return cls.model_validate_json(given) if isinstance(given, str) else cls.model_validate(given)
        except ValidationError as error:
            raise InvalidOptions(describe_faults(error.errors(), ("options",))) from None


def describe_faults(faults: Iterable[Mapping[str, Any]], prefix: tuple[str, ...] = ()) -> str:
    """Pydantic's validation faults as sentences, without the values, which may be a user's data."""
    return " ".join(
        f"{'.'.join(map(str, (*prefix, *fault['loc'])))}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."
        for fault in faults
    )
