package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// writeFile makes a file that appears whole or not at all. Unless replace is set, a file
// that is there already is an error.
func writeFile(path string, mode fs.FileMode, replace bool, fill func(io.Writer) error) error {
	errExists := fmt.Errorf("%s exists already, and was left as it is", path)
	if _, err := os.Lstat(path); err == nil && !replace {
		return errExists
	}
	partial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(partial.Name())
	if err = fill(partial); err == nil {
		err = errors.Join(partial.Chmod(mode), partial.Sync())
	}
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	// A link cannot replace what appeared meanwhile. Not every file system has them.
	if replace || os.Link(partial.Name(), path) != nil {
		if _, err := os.Lstat(path); err == nil && !replace {
			return errExists
		}
		if err := os.Rename(partial.Name(), path); err != nil {
			return err
		}
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		defer folder.Close()
		_ = folder.Sync() // Windows cannot sync a folder.
	}
	return nil
}

// content is the fill of a file whose bytes are at hand.
func content(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// mayReplace reports whether a path is a file of the kind that begins with magic.
func mayReplace(path, magic string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(magic))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == magic
}
