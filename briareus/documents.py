"""The bases of everything that users send and that Briareus stores."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator, with_config

from briareus.errors import suggestion

# For plain dataclasses and dicts, where a `Document` would be too slow to make: their docstrings reach the API's docs.
described = with_config(ConfigDict(use_attribute_docstrings=True))


class Document(BaseModel):
    """An immutable value with a JSON form."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True)


class OptionGroup(Document):
    """Options, in which a misspelt name is an error and never silently ignored."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest_option(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"There is no option {name!r}.{suggestion(str(name), cls.model_fields)}")
        return given


class Notice(Document):
    """Something that Briareus decided or could not do, which the user should know."""

    code: str = Field(examples=["column_set_aside"])
    column: str | None = None
    message: str
