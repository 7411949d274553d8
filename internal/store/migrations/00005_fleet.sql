-- Servers read each other's observations as they are stored.

-- +goose Up

ALTER TABLE observations ADD COLUMN stored BIGINT NOT NULL DEFAULT 0;
CREATE INDEX observations_by_stored ON observations (app, stored);
