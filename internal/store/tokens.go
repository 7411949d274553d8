package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// ErrTaken means that a token has that name already.
var ErrTaken = errors.New("the name is taken")

// Token is what is kept of a token of the admin API.
type Token struct {
	Name, Role string
	Hash       []byte
	Created    time.Time
}

// AddToken stores a token, or fails with ErrTaken.
func (s *Store) AddToken(ctx context.Context, token Token) error {
	return wrap("store token", s.write(ctx, func(tx *sql.Tx) error {
		if _, err := claimFirstTokens(ctx, tx); err != nil {
			return err
		}
		return insertToken(ctx, tx, token)
	}))
}

// AddFirstTokens stores tokens only if the database has never had one, and reports
// whether it did.
func (s *Store) AddFirstTokens(ctx context.Context, tokens []Token) (first bool, err error) {
	err = s.write(ctx, func(tx *sql.Tx) (err error) {
		first, err = claimFirstTokens(ctx, tx)
		for i := 0; first && err == nil && i < len(tokens); i++ {
			err = insertToken(ctx, tx, tokens[i])
		}
		return err
	})
	return first && err == nil, wrap("store tokens", err)
}

func claimFirstTokens(ctx context.Context, tx *sql.Tx) (bool, error) {
	return affects(ctx, tx, `INSERT INTO settings (name, value) VALUES ('has-had-tokens', $1) ON CONFLICT DO NOTHING`, []byte{1})
}

func insertToken(ctx context.Context, tx *sql.Tx, token Token) error {
	added, err := affects(ctx, tx, `INSERT INTO tokens (name, role, hash, created) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO NOTHING`, token.Name, token.Role, token.Hash, token.Created.UnixMicro())
	if err == nil && !added {
		return ErrTaken
	}
	return err
}

// Tokens returns every token, oldest first.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	return s.tokens(ctx, `ORDER BY created, name`)
}

// Token returns the token with a hash, or ErrNotFound.
func (s *Store) Token(ctx context.Context, hash []byte) (Token, error) {
	tokens, err := s.tokens(ctx, `WHERE hash = $1`, hash)
	if err != nil {
		return Token{}, err
	}
	if len(tokens) == 0 {
		return Token{}, ErrNotFound
	}
	return tokens[0], nil
}

func (s *Store) tokens(ctx context.Context, clause string, args ...any) ([]Token, error) {
	var tokens []Token
	err := eachRow(ctx, s.db, `SELECT name, role, hash, created FROM tokens `+clause, args, func(rows *sql.Rows) error {
		var token Token
		var created int64
		err := rows.Scan(&token.Name, &token.Role, &token.Hash, &created)
		token.Created = fromMicro(created)
		tokens = append(tokens, token)
		return err
	})
	return tokens, wrap("read tokens", err)
}

// DeleteToken deletes the token with a name, or fails with ErrNotFound.
func (s *Store) DeleteToken(ctx context.Context, name string) error {
	if !validID(name) {
		return ErrNotFound
	}
	return wrap("delete token", s.write(ctx, func(tx *sql.Tx) error {
		deleted, err := affects(ctx, tx, `DELETE FROM tokens WHERE name = $1`, name)
		if err == nil && !deleted {
			return ErrNotFound
		}
		return err
	}))
}
