CREATE TABLE table_rows (
    id TEXT PRIMARY KEY,
    trace TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    body BLOB NOT NULL
);
CREATE INDEX table_rows_by_trace ON table_rows (trace);
