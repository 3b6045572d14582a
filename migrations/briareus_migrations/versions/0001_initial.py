"""The initial schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

FLOATS = sa.LargeBinary().with_variant(sa.ARRAY(sa.Double()), "postgresql")
MOMENT = sa.DateTime(timezone=True)

# Compressing these saves little and takes most of the time of a write. So would gathering statistics on their elements.
BULK = {
    "upload_chunks": ["content"],
    "file_chunks": ["content"],
    "documents": ["content"],
    "runner_up_blocks": ["content", "row_keys"],
    "row_chunks": ["lines", "keys"],
    "cell_chunks": ["cells"],
    "error_chunks": ["predicted", "quantile_error"],
    "worst_error_lists": ["row", "key", "actual", "predicted", "quantile_error"],
}

VIEWS = {
    "quantile_errors": """
        SELECT e.job_id, e.chunk * 4096::bigint + u.place AS row_number, u.key, c.column_name,
               u.actual, u.predicted, u.quantile_error
        FROM error_chunks e
        JOIN cell_chunks USING (job_id, chunk, position)
        JOIN columns c USING (job_id, position)
        JOIN row_chunks r USING (job_id, chunk)
        CROSS JOIN ROWS FROM (
            json_array_elements_text(r.keys), unnest(cells), unnest(e.predicted), unnest(e.quantile_error)
        ) WITH ORDINALITY u (key, actual, predicted, quantile_error, place)
        WHERE u.quantile_error <> 'NaN'
    """,
    "worst_errors": """
        SELECT w.job_id, u.row_number::bigint, u.key, c.column_name, u.actual, u.predicted, u.quantile_error
        FROM worst_error_lists w
        JOIN columns c USING (job_id, position)
        CROSS JOIN ROWS FROM (
            unnest(w.row), json_array_elements_text(w.key), unnest(w.actual), unnest(w.predicted),
            unnest(w.quantile_error)
        ) u (row_number, key, actual, predicted, quantile_error)
    """,
    "scaling_candidates": """
        SELECT s.job_id, s.column_name, u.*
        FROM scalings s
        CROSS JOIN json_to_recordset(s.document -> 'candidates') u (
            power float8, shift float8, family text, parameters json,
            a2 float8, qq_correlation float8, chi2 float8, log_likelihood float8, bic float8
        )
    """,
    "tree_nodes": """
        SELECT m.job_id, m.column_name, p.place - 1 AS tree, n.id AS node, n.kind, n.rows,
               n."column" AS split_column, n.threshold, n.levels, n.yes, n.no, n.intercept, n.coefficients
        FROM models m
        CROSS JOIN json_array_elements(m.document -> 'formula' -> 'predictors') WITH ORDINALITY p (tree, place)
        CROSS JOIN json_to_recordset(p.tree -> 'nodes') n (
            id int, kind text, rows int, "column" text, threshold float8, levels json, yes int, no int,
            intercept float8, coefficients json
        )
        WHERE m.learner = 'tree'
    """,
}


def upgrade() -> None:
    _create_tables()
    if op.get_bind().dialect.name != "postgresql":
        return
    for table, columns in BULK.items():
        for column in columns:
            op.execute(f"ALTER TABLE {table} ALTER {column} SET STORAGE EXTERNAL, ALTER {column} SET STATISTICS 0")
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")


def _create_tables() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("revoked_at", MOMENT, nullable=True),
        sa.PrimaryKeyConstraint("id", name="api_keys_pkey"),
        sa.UniqueConstraint("digest", name="api_keys_digest_key"),
    )
    op.create_table(
        "datasets",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("filename", sa.Text(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("purge_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="datasets_pkey"),
    )
    op.create_index("datasets_owner_id_idx", "datasets", ["owner", "id"], unique=False)
    op.create_index("datasets_purge_at_idx", "datasets", ["purge_at"], unique=False)
    op.create_table(
        "findings",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("row_number", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("column_name", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("expected", sa.Double(), nullable=True),
        sa.Column("low", sa.Double(), nullable=True),
        sa.Column("high", sa.Double(), nullable=True),
        sa.Column("deviation", sa.Double(), nullable=True),
        sa.Column("value_text", sa.Text(), nullable=True),
        sa.Column("expected_text", sa.Text(), nullable=True),
        sa.Column("low_text", sa.Text(), nullable=True),
        sa.Column("high_text", sa.Text(), nullable=True),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("alternatives", sa.JSON(), nullable=False),
        sa.Column("slip", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "row_number", "position", name="findings_pkey"),
    )
    op.create_index(
        "findings_ranking_idx",
        "findings",
        ["job_id", sa.literal_column("score DESC"), "row_number", "position"],
        unique=False,
    )
    op.create_table(
        "tallies",
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("bucket", sa.Integer(), nullable=False),
        sa.Column("times", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("dataset_id", sa.Text(), nullable=True),
        sa.Column("filename", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("plan", sa.JSON(), nullable=True),
        sa.Column("summary", sa.JSON(), nullable=True),
        sa.Column("notices", sa.JSON(), nullable=False),
        sa.Column("error", sa.JSON(), nullable=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("started_at", MOMENT, nullable=True),
        sa.Column("finished_at", MOMENT, nullable=True),
        sa.Column("worker_seconds", sa.Double(), nullable=False),
        sa.Column("turn", sa.Double(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("purge_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="jobs_dataset_id_fkey", ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name="jobs_pkey"),
    )
    op.create_index("jobs_dataset_id_idx", "jobs", ["dataset_id"], unique=False)
    op.create_index("jobs_idempotency_key_idx", "jobs", ["idempotency_key"], unique=False)
    op.create_index("jobs_owner_id_idx", "jobs", ["owner", "id"], unique=False)
    op.create_index("jobs_purge_at_idx", "jobs", ["purge_at"], unique=False)
    op.create_table(
        "upload_chunks",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("chunk", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="upload_chunks_dataset_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "chunk", name="upload_chunks_pkey"),
    )
    op.create_table(
        "aliases",
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="aliases_job_id_fkey"),
        sa.PrimaryKeyConstraint("owner", "name", name="aliases_pkey"),
    )
    op.create_index("aliases_job_id_idx", "aliases", ["job_id"], unique=False)
    op.create_table(
        "cell_chunks",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("chunk", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("cells", FLOATS, nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="cell_chunks_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "chunk", "position", name="cell_chunks_pkey"),
    )
    op.create_table(
        "columns",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("column_name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="columns_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position", name="columns_pkey"),
    )
    op.create_table(
        "documents",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("slot", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="documents_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "slot", "part", name="documents_pkey"),
    )
    op.create_table(
        "error_chunks",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("chunk", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("predicted", FLOATS, nullable=False),
        sa.Column("quantile_error", FLOATS, nullable=False),
        sa.Column("largest", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="error_chunks_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "chunk", "position", name="error_chunks_pkey"),
    )
    op.create_table(
        "file_chunks",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("chunk", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="file_chunks_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "name", "chunk", name="file_chunks_pkey"),
    )
    op.create_table(
        "files",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=True),
        sa.Column("error", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="files_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "name", name="files_pkey"),
    )
    op.create_table(
        "models",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("column_name", sa.Text(), nullable=False),
        sa.Column("learner", sa.Text(), nullable=False),
        sa.Column("nodes", sa.Integer(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("sum_sq_quantile_error", sa.Double(), nullable=False),
        sa.Column("median_quantile_error", sa.Double(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="models_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position", name="models_pkey"),
    )
    op.create_table(
        "relations",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("share", sa.Double(), nullable=True),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="relations_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position", name="relations_pkey"),
    )
    op.create_table(
        "row_chunks",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("chunk", sa.Integer(), nullable=False),
        sa.Column("lines", FLOATS, nullable=False),
        sa.Column("keys", sa.JSON(), nullable=True),
        sa.Column("unreadable", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="row_chunks_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "chunk", name="row_chunks_pkey"),
    )
    op.create_table(
        "runner_up_blocks",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("row_keys", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="runner_up_blocks_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "start", name="runner_up_blocks_pkey"),
    )
    op.create_table(
        "scalings",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("column_name", sa.Text(), nullable=False),
        sa.Column("power", sa.Double(), nullable=False),
        sa.Column("shift", sa.Double(), nullable=False),
        sa.Column("family", sa.Text(), nullable=True),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="scalings_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position", name="scalings_pkey"),
    )
    op.create_table(
        "selections",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="selections_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", name="selections_pkey"),
    )
    op.create_table(
        "steps",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("losses", sa.Integer(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("lease_ends", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="steps_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "stage", "part", name="steps_pkey"),
    )
    op.create_table(
        "worst_error_lists",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("whole", sa.Boolean(), nullable=False),
        sa.Column("row", FLOATS, nullable=False),
        sa.Column("key", sa.JSON(), nullable=False),
        sa.Column("actual", FLOATS, nullable=False),
        sa.Column("predicted", FLOATS, nullable=False),
        sa.Column("quantile_error", FLOATS, nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="worst_error_lists_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position", name="worst_error_lists_pkey"),
    )
