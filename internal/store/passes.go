package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// PassKind tells a sign-in link, which works once, from a browser's session.
type PassKind string

// The kinds of pass.
const (
	Link    PassKind = "link"
	Session PassKind = "session"
)

// Pass is what is kept of a way into the console.
type Pass struct {
	Hash        []byte
	Kind        PassKind
	Actor, Role string
	// Token names the token whose revocation ends the pass, if there is one.
	Token   string
	Expires time.Time
}

// AddPass stores a pass.
func (s *Store) AddPass(ctx context.Context, p Pass) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO passes (hash, kind, actor, role, token, expires) VALUES ($1, $2, $3, $4, NULLIF($5, ''), $6)`,
		p.Hash, string(p.Kind), p.Actor, p.Role, p.Token, p.Expires.UnixMicro())
	return wrap("store a sign-in", err)
}

const (
	passColumns = `actor, role, expires`
	validPass   = `passes WHERE hash = $1 AND kind = $2 AND expires > $3`
)

// Pass returns a pass that has not expired by now, or ErrNotFound.
func (s *Store) Pass(ctx context.Context, kind PassKind, hash []byte, now time.Time) (Pass, error) {
	return s.pass(ctx, `SELECT `+passColumns+` FROM `+validPass, kind, hash, now)
}

// TakePass is Pass, and deletes the pass. Of two who race for it, one gets it.
func (s *Store) TakePass(ctx context.Context, kind PassKind, hash []byte, now time.Time) (Pass, error) {
	return s.pass(ctx, `DELETE FROM `+validPass+` RETURNING `+passColumns, kind, hash, now)
}

func (s *Store) pass(ctx context.Context, query string, kind PassKind, hash []byte, now time.Time) (Pass, error) {
	p := Pass{Hash: hash, Kind: kind}
	var expires int64
	err := s.db.QueryRowContext(ctx, query, hash, string(kind), now.UnixMicro()).Scan(&p.Actor, &p.Role, &expires)
	if errors.Is(err, sql.ErrNoRows) {
		return Pass{}, ErrNotFound
	}
	p.Expires = fromMicro(expires)
	return p, wrap("read a sign-in", err)
}

// DeletePasses ends every link and session, and returns how many there were.
func (s *Store) DeletePasses(ctx context.Context) (int64, error) {
	result, err := s.db.ExecContext(ctx, `DELETE FROM passes`)
	if err != nil {
		return 0, wrap("delete sign-ins", err)
	}
	return result.RowsAffected()
}
