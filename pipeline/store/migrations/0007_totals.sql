-- Counted from the traces and the ledger at the next start, by the company's day.
DROP TABLE daily_counts;
CREATE TABLE daily_totals (
    topic TEXT NOT NULL,
    day TEXT NOT NULL,
    name TEXT NOT NULL,
    count INTEGER NOT NULL,
    usd REAL NOT NULL,
    PRIMARY KEY (topic, day, name)
);
CREATE INDEX traces_unanswered ON traces (at) WHERE zone IS NULL;
