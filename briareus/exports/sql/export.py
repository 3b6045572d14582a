"""All of a job's models and relations in SQL."""

from typing import Self

from briareus.documents import Document
from briareus.errors import InvalidOptions
from briareus.exports.sql import formulas, relations
from briareus.exports.sql.syntax import identifier, literal
from briareus.fitted import Fitted
from briareus.models.model import Model
from briareus.table.columns import Column

DEFAULT_TABLE = "data"


class ModelSql(Document):
    """An output's model as a PostgreSQL expression."""

    column: str
    predicted: str | None
    """The prediction, which is never null in SQL. There is none unless the learner is `tree`, `linear` or `lav`."""
    reason: str | None
    """Why there is no expression."""

    @classmethod
    def of(cls, model: Model, columns: dict[str, Column]) -> Self:
        predicted = formulas.prediction(model.formula, columns)
        learner = model.formula.predictors[0].learner
        reason = f"The learner {learner} has no SQL form. Run the job with model.learner set to tree, linear or lav."
        return cls(column=model.column, predicted=predicted, reason=None if predicted else reason)


class RelationSql(Document):
    """A relation as PostgreSQL expressions. Each is null for a row that the relation does not apply to."""

    text: str
    columns: list[str]
    expected: str
    """What it makes the first column; for an order, the earliest that it may be."""
    holds: str
    """Whether the row obeys it."""


class SqlExport(Document):
    """What a job learned, as expressions over a table with the same column names, for PostgreSQL 14 or later."""

    models: list[ModelSql]
    relations: list[RelationSql]
    query: str
    """Selects the table's columns, each prediction as `predicted COLUMN`, and the array `broken relations`."""


def export_sql(fitted: Fitted, table: str = DEFAULT_TABLE) -> SqlExport:
    """A dot in `table` comes between a schema and its table."""
    if not all(table.split(".")) or "\0" in table:
        raise InvalidOptions(f"Name the table as TABLE or SCHEMA.TABLE; got {table!r}.")
    columns = fitted.by_name
    models = [ModelSql.of(model, columns) for model in fitted.models]
    rules = [
        RelationSql(
            text=relation.describe(),
            columns=relation.columns,
            expected=relations.expected(relation, columns),
            holds=relations.holds(relation, columns),
        )
        for relation in fitted.relations
    ]
    selected = [f"{own.predicted} AS {identifier(f'predicted {own.column}')}" for own in models if own.predicted]
    broken = ",\n".join(f"CASE WHEN NOT {rule.holds} THEN {literal(rule.text)} END" for rule in rules)
    selected.append(f'array_remove(ARRAY[{broken}]::text[], NULL) AS "broken relations"')
    query = ",\n\n".join(["SELECT *", *selected]) + f"\n\nFROM {'.'.join(map(identifier, table.split('.')))}"
    return SqlExport(models=models, relations=rules, query=query)
