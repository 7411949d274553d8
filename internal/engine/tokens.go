package engine

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/store"
)

// TokenRole says what a token of the admin API may do.
type TokenRole string

// The roles of a token.
const (
	// RoleReport may only send feedback, as the application or for an end user.
	RoleReport TokenRole = "report"
	// RoleView may read.
	RoleView TokenRole = "view"
	// RoleOperate may do everything.
	RoleOperate TokenRole = "operate"
)

// TokenRoles lists the roles.
var TokenRoles = []TokenRole{RoleReport, RoleView, RoleOperate}

// Covers reports whether r may do all that needed may.
func (r TokenRole) Covers(needed TokenRole) bool { return r == needed || r == RoleOperate }

// Token admits its holder to the admin API. Its name is the actor in the audit trail.
type Token struct {
	Name    string    `json:"name"`
	Role    TokenRole `json:"role"`
	Created time.Time `json:"created"`
	// Secret is known only when the token is made.
	Secret string `json:"token,omitempty"`
}

// tokenName has no colon, so that no token passes for a user of the command line.
var tokenName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

const nameForm = "up to 64 letters, digits and . _ @ -, and starts with a letter or digit"

// hashToken needs no salt and no stretching: a secret holds 130 random bits.
func hashToken(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func (e *Engine) newToken(name string, role TokenRole) (Token, store.Token) {
	token := Token{name, role, e.cfg.Now().UTC(), "thy_" + rand.Text()}
	return token, store.Token{Name: name, Role: string(role), Hash: hashToken(token.Secret), Created: token.Created}
}

func tokenOf(stored store.Token) Token {
	return Token{Name: stored.Name, Role: TokenRole(stored.Role), Created: stored.Created}
}

// AddToken makes a token.
func (e *Engine) AddToken(ctx context.Context, name string, role TokenRole) (Token, error) {
	switch {
	case !slices.Contains(TokenRoles, role):
		return Token{}, mistakef(ErrInvalid, "unknown role %q: use one of %v", role, TokenRoles)
	case !tokenName.MatchString(name):
		return Token{}, mistakef(ErrInvalid, "a token's name is "+nameForm)
	case strings.EqualFold(name, automaticActor):
		return Token{}, mistakef(ErrInvalid, "the name %q is kept for the changes that Thymus makes by itself", name)
	}
	token, stored := e.newToken(name, role)
	switch err := e.store.AddToken(ctx, stored); {
	case errors.Is(err, store.ErrTaken):
		return Token{}, mistakef(ErrInvalid, "there is a token named %q already: revoke it, or choose another name", name)
	case err != nil:
		return Token{}, err
	}
	return token, nil
}

// FirstTokens makes a token of each role, unless the database has ever had a token.
func (e *Engine) FirstTokens(ctx context.Context) ([]Token, error) {
	tokens, stored := make([]Token, len(TokenRoles)), make([]store.Token, len(TokenRoles))
	for i, role := range TokenRoles {
		tokens[i], stored[i] = e.newToken(string(role), role)
	}
	if first, err := e.store.AddFirstTokens(ctx, stored); !first {
		return nil, err
	}
	return tokens, nil
}

// Tokens lists the tokens, oldest first.
func (e *Engine) Tokens(ctx context.Context) ([]Token, error) {
	stored, err := e.store.Tokens(ctx)
	tokens := make([]Token, len(stored))
	for i := range stored {
		tokens[i] = tokenOf(stored[i])
	}
	return tokens, err
}

// RevokeToken ends a token, on running servers too.
func (e *Engine) RevokeToken(ctx context.Context, name string) error {
	err := e.store.DeleteToken(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return mistakef(ErrNotFound, "there is no token named %q", name)
	}
	return err
}

// Authenticate returns the token with a secret, or ErrNotFound. It caches nothing.
func (e *Engine) Authenticate(ctx context.Context, secret string) (Token, error) {
	stored, err := e.store.Token(ctx, hashToken(secret))
	return tokenOf(stored), err
}
