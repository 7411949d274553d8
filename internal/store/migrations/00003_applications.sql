-- Several applications can hold one rule, and each has its own account of it.

-- +goose Up

ALTER TABLE changes ADD COLUMN source TEXT NOT NULL DEFAULT '';

-- A placement's last change has all of these.
ALTER TABLE rules DROP COLUMN method;
ALTER TABLE rules DROP COLUMN sentence;
ALTER TABLE rules DROP COLUMN origin;
