package engine

import (
	"context"
	"io"

	"github.com/thymus/thymus/internal/store"
)

// BackupMagic is how a backup begins.
const BackupMagic = store.BackupMagic

// BackupContents says what a backup holds.
type BackupContents = store.Contents

// Backup streams one snapshot of a database, with all its applications, and changes nothing.
func Backup(ctx context.Context, db string, w io.Writer) (BackupContents, error) {
	return store.Backup(ctx, db, w)
}

// Restore loads a backup, whole or not at all, into a database that holds no data.
func Restore(ctx context.Context, db string, file io.ReaderAt, size int64) (BackupContents, error) {
	return store.Restore(ctx, db, file, size)
}
