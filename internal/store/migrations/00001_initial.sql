-- One script serves SQLite and PostgreSQL. Times are microseconds since 1970. Free text
-- is BYTEA, because PostgreSQL's TEXT refuses NUL and invalid UTF-8.

-- +goose Up

-- Of two processes that race to apply a migration, this makes the second roll back.
CREATE UNIQUE INDEX thymus_migrations_once ON thymus_migrations (version_id);

CREATE TABLE revisions (
    number      BIGINT PRIMARY KEY,
    app         TEXT NOT NULL,
    actor       BYTEA NOT NULL,
    created     BIGINT NOT NULL,
    incident_id TEXT NOT NULL -- not a foreign key: revisions outlive incidents
);

CREATE TABLE rules (
    id       TEXT PRIMARY KEY,
    method   BYTEA NOT NULL,
    sentence BYTEA NOT NULL,
    origin   TEXT NOT NULL
);

CREATE TABLE matchers (
    id       TEXT PRIMARY KEY,
    rule_id  TEXT NOT NULL REFERENCES rules,
    kind     TEXT NOT NULL,
    examples BIGINT NOT NULL,
    source   BYTEA NOT NULL
);

CREATE TABLE changes (
    revision BIGINT NOT NULL REFERENCES revisions,
    position BIGINT NOT NULL,
    rule_id  TEXT NOT NULL REFERENCES rules,
    method   BYTEA NOT NULL,
    sentence BYTEA NOT NULL,
    origin   TEXT NOT NULL,
    stage    TEXT NOT NULL,
    weight   DOUBLE PRECISION NOT NULL,
    born     BIGINT NOT NULL,
    since    BIGINT NOT NULL,
    share    DOUBLE PRECISION NOT NULL,
    hold     TEXT NOT NULL,
    reason   BYTEA NOT NULL,
    gate     BYTEA NOT NULL,
    PRIMARY KEY (revision, position)
);
CREATE INDEX changes_by_rule ON changes (rule_id);

CREATE TABLE change_matchers (
    revision   BIGINT NOT NULL,
    position   BIGINT NOT NULL,
    ordinal    BIGINT NOT NULL,
    matcher_id TEXT NOT NULL REFERENCES matchers,
    PRIMARY KEY (revision, position, ordinal),
    FOREIGN KEY (revision, position) REFERENCES changes
);

CREATE TABLE placements (
    app            TEXT NOT NULL,
    rule_id        TEXT NOT NULL REFERENCES rules,
    stage          TEXT NOT NULL,
    weight         DOUBLE PRECISION NOT NULL,
    born           BIGINT NOT NULL,
    since          BIGINT NOT NULL,
    share          DOUBLE PRECISION NOT NULL,
    hold           TEXT NOT NULL,
    -- The first change gives the rule's age, and the last its current matchers.
    first_revision BIGINT NOT NULL,
    first_position BIGINT NOT NULL,
    last_revision  BIGINT NOT NULL,
    last_position  BIGINT NOT NULL,
    PRIMARY KEY (app, rule_id),
    FOREIGN KEY (last_revision, last_position) REFERENCES changes
);
CREATE UNIQUE INDEX placements_by_age ON placements (app, first_revision, first_position);

CREATE TABLE samples (
    app      TEXT NOT NULL,
    id       TEXT NOT NULL,
    revision BIGINT NOT NULL REFERENCES revisions,
    position BIGINT NOT NULL,
    method   BYTEA NOT NULL, -- empty for normal text
    body     BYTEA NOT NULL,
    PRIMARY KEY (app, id)
);
CREATE INDEX samples_by_age ON samples (app, revision, position);

CREATE TABLE incidents (
    id      TEXT PRIMARY KEY,
    app     TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    body    BYTEA NOT NULL
);
CREATE INDEX incidents_by_age ON incidents (app, created);
CREATE INDEX incidents_by_expiry ON incidents (expires);

CREATE TABLE jobs (
    incident_id TEXT PRIMARY KEY REFERENCES incidents ON DELETE CASCADE,
    attempts    BIGINT NOT NULL,
    due         BIGINT NOT NULL
);

CREATE TABLE decisions (
    id      TEXT PRIMARY KEY,
    app     TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    body    BYTEA NOT NULL
);
CREATE INDEX decisions_by_expiry ON decisions (expires);

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);

-- Running servers, so that a change of policy can wait until they enforce it.
CREATE TABLE followers (
    id       TEXT PRIMARY KEY,
    revision BIGINT NOT NULL,
    expires  BIGINT NOT NULL
);

-- Features of the application's traffic, and no text. A slot is overwritten as they age.
CREATE TABLE observations (
    app     TEXT NOT NULL,
    slot    BIGINT NOT NULL,
    caller  TEXT NOT NULL,
    expires BIGINT NOT NULL,
    body    BYTEA NOT NULL,
    PRIMARY KEY (app, slot)
);

CREATE TABLE hits (
    app     TEXT NOT NULL,
    rule_id TEXT NOT NULL,
    total   BIGINT NOT NULL,
    latest  BIGINT NOT NULL,
    PRIMARY KEY (app, rule_id)
);

CREATE TABLE reviews (
    app     TEXT NOT NULL,
    id      TEXT NOT NULL,
    kind    TEXT NOT NULL,
    caller  TEXT NOT NULL,
    total   BIGINT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    body    BYTEA NOT NULL,
    PRIMARY KEY (app, id)
);
