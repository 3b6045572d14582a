"""The largest tables that are taken. Each limit lies well above real use, and is there to refuse quickly."""

from pydantic import PositiveInt

from briareus.documents import OptionGroup


class Limits(OptionGroup):
    upload_bytes: PositiveInt = 2 * 2**30
