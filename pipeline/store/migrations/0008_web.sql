-- Browsers that are signed in to the web chat. The cookie itself is never stored.
CREATE TABLE web_sessions (digest TEXT PRIMARY KEY, user TEXT NOT NULL, expires_at REAL NOT NULL);

-- What the web chat shows. A message that is not yet answered is in the inbox instead.
CREATE TABLE web_messages (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,  -- A changed message gets a new one.
    id INTEGER NOT NULL UNIQUE,
    user TEXT NOT NULL,
    chat TEXT NOT NULL,
    origin TEXT NOT NULL,  -- The chat that caused it, which differs for a notice.
    thread TEXT NOT NULL,
    at REAL NOT NULL,
    place INTEGER NOT NULL,  -- Orders a message and its replies.
    title BLOB,  -- The start of a question, for the list of conversations.
    body BLOB NOT NULL
);
CREATE INDEX web_messages_in_order ON web_messages (user, thread, at, place);
CREATE INDEX web_messages_by_age ON web_messages (at);

-- Uploads, for as long as their message waits or can be edited.
CREATE TABLE web_files (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    chat TEXT NOT NULL,
    thread TEXT NOT NULL,
    at REAL NOT NULL,
    size INTEGER NOT NULL,
    content BLOB NOT NULL
);
