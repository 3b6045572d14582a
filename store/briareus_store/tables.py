"""The schema. docs/sql.md describes the tables and views that users may query."""

from typing import Any

import sqlalchemy as sa

from briareus_store.column_types import FloatArray, Moment

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _optional(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind)


def _key(name: str, kind: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True)


def _of_job(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    """A table whose rows go when their job does."""
    job_id = sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    return sa.Table(name, metadata, job_id, *parts)


_JSON = sa.JSON(none_as_null=True)

api_keys = sa.Table(
    "api_keys",
    metadata,
    _key("id", sa.Text),
    _required("owner", sa.Text),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    _required("created_at", Moment),
    _optional("revoked_at", Moment),
)

# Here and in `jobs`, a row with no owner is not whole: it is still being stored, or is being deleted.
# `purge_at` is when housekeeping is to clear away what the row no longer needs, on the database's clock.
datasets = sa.Table(
    "datasets",
    metadata,
    _key("id", sa.Text),
    _optional("owner", sa.Text),
    _required("filename", sa.Text),
    _required("bytes", sa.BigInteger),
    _required("created_at", Moment),
    sa.Column("purge_at", sa.Double, index=True),
    sa.Index(None, "owner", "id"),
)

upload_chunks = sa.Table(
    "upload_chunks",
    metadata,
    sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    _key("chunk"),
    _required("content", sa.LargeBinary),
)

jobs = sa.Table(
    "jobs",
    metadata,
    _key("id", sa.Text),
    _optional("owner", sa.Text),
    sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id", ondelete="SET NULL"), index=True),
    _required("filename", sa.Text),
    _required("status", sa.Text),
    _optional("stage", sa.Text),
    _required("progress", sa.Double),
    _required("options", _JSON),
    _optional("plan", _JSON),
    _optional("summary", _JSON),
    _required("notices", _JSON),
    _optional("error", _JSON),
    _required("created_at", Moment),
    _optional("started_at", Moment),
    _optional("finished_at", Moment),
    _required("worker_seconds", sa.Double),
    # Workers take a step of the job with the least.
    _required("turn", sa.Double),
    sa.Column("idempotency_key", sa.Text, index=True),
    # A hash of the request that came with that key.
    _optional("fingerprint", sa.Text),
    sa.Column("purge_at", sa.Double, index=True),
    sa.Index(None, "owner", "id"),
)

aliases = sa.Table(
    "aliases",
    metadata,
    _key("owner", sa.Text),
    _key("name", sa.Text),
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id"), nullable=False, index=True),
    _required("updated_at", Moment),
)

# The ledger. A step's row is deleted when it is done, so every row here is work outstanding.
steps = _of_job(
    "steps",
    _key("stage", sa.Text),
    _key("part"),
    _required("attempt", sa.Integer),
    _required("losses", sa.Integer),
    # Both are null while the step waits. The lease is on the database's clock.
    _optional("worker", sa.Text),
    _optional("lease_ends", sa.Double),
)

tallies = sa.Table(
    "tallies",
    metadata,
    _required("event", sa.Text),
    _required("label", sa.Text),
    _required("bucket", sa.Integer),
    _required("times", sa.BigInteger),
    _required("seconds", sa.Double),
)

# What steps leave for each other. Only `slots.KEPT` outlive the job's run.
documents = _of_job("documents", _key("slot", sa.Text), _key("part"), _required("content", sa.LargeBinary))

# Results about columns. `position` is a column's place in the table, from 0; `document` is the API's item.
columns = _of_job(
    "columns",
    _key("position"),
    _required("column_name", sa.Text),
    _required("type", sa.Text),
    _required("role", sa.Text),
    _required("document", _JSON),
)
scalings = _of_job(
    "scalings",
    _key("position"),
    _required("column_name", sa.Text),
    _required("power", sa.Double),
    _required("shift", sa.Double),
    _optional("family", sa.Text),
    _required("document", _JSON),
)
selections = _of_job("selections", _required("document", _JSON))
models = _of_job(
    "models",
    _key("position"),
    _required("column_name", sa.Text),
    _required("learner", sa.Text),
    _required("nodes", sa.Integer),
    _required("rows", sa.BigInteger),
    _required("sum_sq_quantile_error", sa.Double),
    _optional("median_quantile_error", sa.Double),
    _required("text", sa.Text),
    _required("document", _JSON),
)
relations = _of_job(
    "relations",
    # Here, the relation's place in the list.
    _key("position"),
    _required("kind", sa.Text),
    _required("text", sa.Text),
    _optional("share", sa.Double),
    _required("document", _JSON),
)

# A row for each suspect cell of the rows that are flagged or break a rule.
# Numbers are in `value`, `expected`, `low` and `high`; the rest in their `_text`.
# It has no foreign key, whose check would double the cost of writing it; `ledger.hold` keeps out orphans.
findings = sa.Table(
    "findings",
    metadata,
    _key("job_id", sa.Text),
    _key("row_number"),
    _key("position"),
    _required("line", sa.Integer),
    _optional("key", sa.Text),
    _required("column_name", sa.Text),
    *(_optional(name, sa.Double) for name in ("value", "expected", "low", "high", "deviation")),
    *(_optional(f"{name}_text", sa.Text) for name in ("value", "expected", "low", "high")),
    _required("score", sa.Double),
    _required("flagged", sa.Boolean),
    _required("alternatives", _JSON),
    _optional("slip", sa.Text),
    _required("reason", sa.Text),
)
sa.Index("findings_ranking_idx", findings.c.job_id, findings.c.score.desc(), findings.c.row_number, findings.c.position)

# The other runners-up of the block after the table's first `start` rows: a NumPy file, and an Arrow file of their keys.
runner_up_blocks = _of_job(
    "runner_up_blocks", _key("start"), _required("content", sa.LargeBinary), _required("row_keys", sa.LargeBinary)
)

# Results about rows, in chunks of CHUNK_ROWS: a database row for each would be thirty times slower to write.
row_chunks = _of_job(
    "row_chunks",
    _key("chunk"),
    _required("lines", FloatArray),
    _optional("keys", _JSON),
    _required("unreadable", _JSON),
)
cell_chunks = _of_job("cell_chunks", _key("chunk"), _key("position"), _required("cells", FloatArray))
error_chunks = _of_job(
    "error_chunks",
    _key("chunk"),
    _key("position"),
    _required("predicted", FloatArray),
    _required("quantile_error", FloatArray),
    _required("largest", sa.Double),
)
# Each output's worst rows, worst first. `whole` says that it has no others.
worst_error_lists = _of_job(
    "worst_error_lists",
    _key("position"),
    _required("whole", sa.Boolean),
    _required("row", FloatArray),
    _required("key", _JSON),
    _required("actual", FloatArray),
    _required("predicted", FloatArray),
    _required("quantile_error", FloatArray),
)

# What steps on demand have built. A row in `files` appears once all its chunks are there, or holds the error.
files = _of_job("files", _key("name", sa.Text), _optional("bytes", sa.BigInteger), _optional("error", _JSON))
file_chunks = _of_job("file_chunks", _key("name", sa.Text), _key("chunk"), _required("content", sa.LargeBinary))

# What deleting a dataset removes from its jobs.
PER_ROW = (findings, runner_up_blocks, row_chunks, cell_chunks, error_chunks, worst_error_lists, file_chunks, files)
