-- What the console needs: sign-ins, decisions that can be listed and read, and finer counts.

-- +goose Up

-- Sign-in links and browser sessions. Revoking a token ends the sessions that it began.
CREATE TABLE passes (
    hash    BYTEA PRIMARY KEY,
    kind    TEXT NOT NULL,
    actor   TEXT NOT NULL,
    role    TEXT NOT NULL,
    token   TEXT REFERENCES tokens ON DELETE CASCADE,
    expires BIGINT NOT NULL
);

-- An operator's verdict, which outlasts a rewrite of the body.
ALTER TABLE decisions ADD COLUMN mark BYTEA;

-- The action's first letter is byte 44 of a body. PostgreSQL casts a byte to hex.
ALTER TABLE decisions ADD COLUMN action TEXT NOT NULL DEFAULT 'allow';
UPDATE decisions SET action = 'refuse' WHERE CAST(substr(body, 44, 1) AS TEXT) IN ('r', '\x72');
UPDATE decisions SET action = 'constrain' WHERE CAST(substr(body, 44, 1) AS TEXT) IN ('c', '\x63');

-- Each filter, with each action, is one range of an index.
CREATE INDEX decisions_by_action ON decisions (app, action, created, id);
CREATE INDEX decisions_by_caller ON decisions (caller, app, action, created, id) WHERE caller <> '';
CREATE TABLE decision_tags (
    id      TEXT NOT NULL REFERENCES decisions ON DELETE CASCADE,
    tag     TEXT NOT NULL, -- a rule's id, or a word such as breach
    app     TEXT NOT NULL,
    action  TEXT NOT NULL,
    created BIGINT NOT NULL,
    PRIMARY KEY (id, tag)
);
CREATE INDEX decision_tags_by_tag ON decision_tags (app, tag, action, created, id);

CREATE TABLE excerpts (
    id      TEXT PRIMARY KEY REFERENCES decisions ON DELETE CASCADE,
    created BIGINT NOT NULL,
    body    BYTEA NOT NULL
);
CREATE INDEX excerpts_by_age ON excerpts (created, id);

CREATE TABLE minute_counts (
    app   TEXT NOT NULL,
    start BIGINT NOT NULL,
    name  TEXT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (app, start, name)
);
-- A chart reads the totals, and none of the rules' rows between them.
CREATE INDEX counts_in_all ON counts (app, start, name, total) WHERE rule_id = '';

CREATE INDEX revisions_by_app ON revisions (app, number);
CREATE INDEX revisions_by_actor ON revisions (app, actor, number);
