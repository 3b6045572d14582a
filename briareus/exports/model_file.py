"""What a job learned, as one versioned JSON document that another service can take in."""

from typing import Final, Literal, Self

from pydantic import ValidationError

from briareus.documents import Document
from briareus.exports.integrity import InvalidModel, validate
from briareus.fitted import Fitted
from briareus.options import Options, describe_faults
from briareus.results import Results

FORMAT: Final = "briareus-model"
# Raise it when a document of the old form could no longer be read, or would be read differently.
VERSION = 1
FAULTS_SHOWN = 3
CURE = "Export it again, and import it unchanged."


class _Heading(Document):
    format: Literal["briareus-model"]
    version: int


class ModelFile(_Heading):
    filename: str
    options: Options
    results: Results
    """How the model did on the table that it was fitted to."""
    fitted: Fitted

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """From anyone's bytes. Kernels check no bounds, so nothing may use the model before this has passed it."""
        try:
            if (version := _Heading.model_validate_json(content).version) != VERSION:
                raise InvalidModel(f"The model is of version {version}, and this Briareus reads version {VERSION}.")
            model = cls.model_validate_json(content)
        except ValidationError as error:
            raise InvalidModel(f"{describe_faults(error.errors()[:FAULTS_SHOWN], ('model',))} {CURE}") from None
        validate(model.fitted)
        if not model._parts_agree():
            raise InvalidModel(f"The model's results are another model's. {CURE}")
        return model

    def _parts_agree(self) -> bool:
        """The results repeat the formulas, and only those of `fitted` have been checked."""

        def formulas(part: Results | Fitted) -> dict[str, str]:
            return {model.column: model.formula.model_dump_json() for model in part.models}

        scalings = {own.column for own in self.results.scalings} == {own.column for own in self.fitted.scalings}
        return (
            scalings
            and self.results.selection == self.fitted.selection
            and formulas(self.results) == formulas(self.fitted)
        )
