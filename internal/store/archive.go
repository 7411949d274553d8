package store

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// A backup is a header line, a Zstandard stream, and the SHA-256 of both. The stream is
// lists of values. For each table: its name and columns, its rows, and an empty list.
const (
	// BackupMagic is how every format of backup begins.
	BackupMagic  = "Thymus backup, format "
	backupHeader = BackupMagic + "%d, schema %d\n"
	backupFormat = 1
	// maxValue is PostgreSQL's limit.
	maxValue = 1 << 30
)

// The tags of values. After its tag a value has a varint, which is a length for text and bytes.
const (
	tagEnd byte = iota
	tagNull
	tagBool
	tagInteger
	tagFloat
	tagText
	tagBytes
)

var errDamaged = errors.New("the backup is damaged or cut short")

// appendValue writes a value by its column's declared type, where the databases differ:
// SQLite has no booleans, and lets any column hold text.
func appendValue(out []byte, value any, kind string) ([]byte, error) {
	tag, number, data := tagInteger, int64(0), []byte(nil)
	switch v := value.(type) {
	case nil:
		tag = tagNull
	case bool:
		if tag = tagBool; v {
			number = 1
		}
	case int64:
		if number = v; kind == "BOOLEAN" {
			tag = tagBool
		}
	case float64:
		tag, number = tagFloat, int64(math.Float64bits(v))
	case string:
		tag, data = tagText, []byte(v)
	case []byte:
		tag, data = tagText, v
	default:
		return nil, fmt.Errorf("a backup cannot hold a %T", value)
	}
	if tag == tagText {
		if number = int64(len(data)); kind == "BYTEA" {
			tag = tagBytes
		}
	}
	return append(binary.AppendVarint(append(out, tag), number), data...), nil
}

// readList returns the values up to the next end, and about how many bytes they take.
func readList(in *bufio.Reader) (values []any, size int64, err error) {
	for {
		tag, err := in.ReadByte()
		if err != nil {
			return nil, 0, errDamaged
		}
		if tag == tagEnd {
			return values, size, nil
		}
		number, err := binary.ReadVarint(in)
		if err != nil || tag > tagBytes || len(values) > 1000 || tag >= tagText && (number < 0 || number > maxValue) {
			return nil, 0, errDamaged
		}
		var value any
		switch tag {
		case tagBool:
			value = number != 0
		case tagInteger:
			value = number
		case tagFloat:
			value = math.Float64frombits(uint64(number))
		case tagText, tagBytes:
			// The buffer grows with what is there, and not with what a length claims.
			data := bytes.NewBuffer(make([]byte, 0, min(number, 1<<16)+bytes.MinRead))
			if _, err := io.CopyN(data, in, number); err != nil {
				return nil, 0, errDamaged
			}
			if value, size = data.Bytes(), size+number; tag == tagText {
				value = data.String()
			}
		}
		values, size = append(values, value), size+bytes.MinRead
	}
}

// checkArchive reads a whole backup, and returns its schema version and its stream.
func checkArchive(file io.ReaderAt, size int64) (version int64, stream io.Reader, err error) {
	header, _ := bufio.NewReader(io.NewSectionReader(file, 0, 100)).ReadString('\n') // It is checked below.
	var format int
	fields, _ := fmt.Sscanf(header, backupHeader, &format, &version)
	switch {
	case fields == 0:
		return 0, nil, errors.New("it is not a Thymus backup")
	case format > backupFormat:
		return 0, nil, fmt.Errorf("a newer release of Thymus wrote it (format %d): upgrade Thymus", format)
	case version < 1 || size < int64(len(header))+sha256.Size:
		return 0, nil, errDamaged
	}
	end, sum, stored := size-sha256.Size, sha256.New(), make([]byte, sha256.Size)
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return 0, nil, err
	}
	if n, _ := file.ReadAt(stored, end); n != len(stored) || !bytes.Equal(stored, sum.Sum(nil)) {
		return 0, nil, errDamaged
	}
	return version, io.NewSectionReader(file, int64(len(header)), end-int64(len(header))), nil
}
