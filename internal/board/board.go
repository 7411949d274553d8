// Package board is where the servers of a fleet tell each other what they have seen of
// callers and sessions. It lives in Redis or Valkey, holds keyed hashes and no text, and all
// of it expires.
package board

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	// NoteLife is how long a note can be read.
	NoteLife = time.Hour
	// maxNotes bounds the notes that are kept, and maxRead those of one Exchange.
	maxNotes = 100_000
	maxRead  = 5000
	timeout  = 2 * time.Second
)

// Board is one server's connection. It is not safe for concurrent use.
type Board struct {
	url, prefix string
	conn        redis.Conn // nil until needed, and after a failure
	// read is the id of the last note that was read.
	read string
}

// CheckURL never quotes the URL, which may hold a password.
func CheckURL(address string) error {
	if u, err := url.Parse(address); err != nil || u.Hostname() == "" || u.Scheme != "redis" && u.Scheme != "rediss" {
		return errors.New("--redis must be a URL such as redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS")
	}
	return nil
}

// New returns a board whose keys start with "thymus:NAMESPACE:". It connects when it is used.
func New(address, namespace string) *Board {
	return &Board{url: address, prefix: "thymus:" + namespace + ":", read: "0"}
}

// Close drops the connection. The board can still be used.
func (b *Board) Close() {
	if b.conn != nil {
		_ = b.conn.Close() // Nothing is left to send.
		b.conn = nil
	}
}

// command is a name and its arguments.
type command []any

// do runs commands as one transaction in one round trip, so that no key is left without its
// expiry. It returns their replies.
func (b *Board) do(ctx context.Context, commands []command) (replies []any, err error) {
	defer func() {
		if err != nil {
			b.Close()
			err = fmt.Errorf("redis: %w", err)
		}
	}()
	if b.conn == nil {
		b.conn, err = redis.DialURLContext(ctx, b.url, redis.DialConnectTimeout(timeout), redis.DialReadTimeout(timeout), redis.DialWriteTimeout(timeout))
		if err != nil {
			return nil, err
		}
	}
	if len(commands) == 1 {
		reply, err := b.conn.Do(commands[0][0].(string), commands[0][1:]...)
		return []any{reply}, err
	}
	for _, c := range append([]command{{"MULTI"}}, commands...) {
		if err := b.conn.Send(c[0].(string), c[1:]...); err != nil {
			return nil, err
		}
	}
	replies, err = redis.Values(b.conn.Do("EXEC"))
	for _, reply := range replies {
		if refused, ok := reply.(redis.Error); ok {
			return nil, refused
		}
	}
	return replies, err
}

// Exchange posts notes, and returns those that all servers have posted since the last call,
// or at first all that are left. After an error, notes may or may not have been posted.
func (b *Board) Exchange(ctx context.Context, notes []Note) ([]Note, error) {
	stream := b.prefix + "notes"
	var commands []command
	for _, note := range notes {
		data, _ := json.Marshal(note) // Its fields always marshal.
		commands = append(commands, command{"XADD", stream, "MAXLEN", "~", maxNotes, "*", "note", data})
	}
	if len(notes) > 0 {
		commands = append(commands,
			command{"XTRIM", stream, "MINID", time.Now().Add(-NoteLife).UnixMilli()},
			command{"PEXPIRE", stream, NoteLife.Milliseconds()})
	}
	replies, err := b.do(ctx, append(commands, command{"XRANGE", stream, "(" + b.read, "+", "COUNT", maxRead}))
	if err != nil {
		return nil, err
	}
	entries, err := redis.Values(replies[len(replies)-1], nil)
	var posted []Note
	for _, entry := range entries {
		var fields [][]byte
		var note Note
		idAndFields, _ := redis.Values(entry, nil)
		// What another release posted in another form is passed over.
		if _, err := redis.Scan(idAndFields, &b.read, &fields); err == nil && len(fields) == 2 && json.Unmarshal(fields[1], &note) == nil {
			posted = append(posted, note)
		}
	}
	return posted, err
}

// Acquaintance is how long and how often a caller has been seen.
type Acquaintance struct {
	First    time.Time
	Requests int
}

// Meet adds this server's new sightings of callers to the fleet's, and returns the sums. A
// caller who is not seen for life is forgotten.
func (b *Board) Meet(ctx context.Context, sightings map[Key]Acquaintance, life time.Duration) (map[Key]Acquaintance, error) {
	if len(sightings) == 0 {
		return nil, nil
	}
	var callers []Key
	var commands []command
	for caller, seen := range sightings {
		key := b.prefix + "caller:" + caller.String()
		callers, commands = append(callers, caller), append(commands,
			command{"HSETNX", key, "first", seen.First.UnixMicro()}, command{"PEXPIRE", key, life.Milliseconds()},
			command{"HINCRBY", key, "requests", strconv.Itoa(seen.Requests)}, command{"HGET", key, "first"})
	}
	replies, err := b.do(ctx, commands)
	sums := make(map[Key]Acquaintance, len(callers))
	for i := 0; i < len(callers) && err == nil; i++ {
		var requests int
		var first int64
		replies, err = redis.Scan(replies, nil, nil, &requests, &first)
		sums[callers[i]] = Acquaintance{time.UnixMicro(first), requests}
	}
	return sums, err
}
