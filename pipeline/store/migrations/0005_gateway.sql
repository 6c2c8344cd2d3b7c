-- The key itself is never stored. A revoked key keeps its row, so that a restore cannot bring it back.
CREATE TABLE api_keys (
    digest TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    created_at REAL NOT NULL,
    revoked_at REAL,
    per_minute INTEGER,  -- NULL: the limit of the settings
    daily_usd REAL,
    monthly_usd REAL
);
CREATE INDEX api_keys_by_name ON api_keys (name);

-- What is known of the parts of API callers' histories, by a keyed hash of each.
CREATE TABLE known_parts (digest TEXT PRIMARY KEY, chat TEXT NOT NULL, at REAL NOT NULL, body BLOB NOT NULL);
CREATE INDEX known_parts_by_chat ON known_parts (chat);
CREATE INDEX known_parts_by_age ON known_parts (at);
