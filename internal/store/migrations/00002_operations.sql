-- What operators need: tokens, a trail that can be undone and pruned, counts and erasure.

-- +goose Up

CREATE TABLE tokens (
    name    TEXT PRIMARY KEY,
    role    TEXT NOT NULL,
    hash    BYTEA NOT NULL UNIQUE,
    created BIGINT NOT NULL
);

-- One row, which commits and pruning both lock.
CREATE TABLE trail (
    horizon BIGINT NOT NULL, -- the oldest revision whose policy can still be rebuilt
    epoch   BIGINT NOT NULL  -- rises whenever servers must drop something from memory
);
INSERT INTO trail (horizon, epoch) VALUES (0, 0);

ALTER TABLE revisions ADD COLUMN note TEXT NOT NULL DEFAULT '';

-- A withdrawn sample keeps its text for as long as the withdrawal can be undone.
ALTER TABLE samples ADD COLUMN withdrawn BIGINT NOT NULL DEFAULT 0;
CREATE TABLE sample_changes (
    revision  BIGINT NOT NULL REFERENCES revisions,
    sample_id TEXT NOT NULL,
    added     BOOLEAN NOT NULL,
    PRIMARY KEY (revision, sample_id)
);
INSERT INTO sample_changes (revision, sample_id, added) SELECT revision, id, TRUE FROM samples;

ALTER TABLE incidents ADD COLUMN caller TEXT NOT NULL DEFAULT '';
ALTER TABLE decisions ADD COLUMN caller TEXT NOT NULL DEFAULT '';

-- Callers whom running servers are to forget.
CREATE TABLE erasures (
    epoch   BIGINT PRIMARY KEY,
    caller  TEXT NOT NULL,
    expires BIGINT NOT NULL
);

CREATE TABLE counts (
    app     TEXT NOT NULL,
    start   BIGINT NOT NULL, -- of the hour
    name    TEXT NOT NULL,
    rule_id TEXT NOT NULL,
    total   BIGINT NOT NULL,
    PRIMARY KEY (app, start, name, rule_id)
);

-- Without these, pruning would scan a table for each row that it deletes.
CREATE INDEX decisions_by_age ON decisions (created);
CREATE INDEX matchers_by_rule ON matchers (rule_id);
CREATE INDEX change_matchers_by_matcher ON change_matchers (matcher_id);
CREATE INDEX placements_by_rule ON placements (rule_id);
CREATE INDEX placements_by_change ON placements (last_revision, last_position);
CREATE INDEX samples_by_revision ON samples (revision);
