//go:build e2e

package store

import "testing"

func TestBackupMovesToPostgres(t *testing.T) { runBackupContract(t, scratchFile, newSchema) }

func TestBackupMovesFromPostgres(t *testing.T) { runBackupContract(t, newSchema, scratchFile) }
