package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/thymus/thymus/internal/store"
)

// How long a sign-in link can be used, and how long a session lasts.
const (
	LinkLife    = 15 * time.Minute
	SessionLife = 12 * time.Hour
)

// Visitor is someone who is signed in to the console.
type Visitor struct {
	// Actor is the name in the audit trail: a token's, or link:NAME.
	Actor string
	Role  TokenRole
}

// NewLink returns the secret of a sign-in link, which works once.
func (e *Engine) NewLink(ctx context.Context, name string, role TokenRole) (string, error) {
	switch {
	case !role.Covers(RoleView):
		return "", mistakef(ErrInvalid, "the console's roles are view and operate, not %q", role)
	case !tokenName.MatchString(name):
		return "", mistakef(ErrInvalid, "a link's name is "+nameForm)
	}
	return e.addPass(ctx, store.Pass{Kind: store.Link, Actor: "link:" + name, Role: string(role)}, LinkLife)
}

func (e *Engine) addPass(ctx context.Context, pass store.Pass, life time.Duration) (string, error) {
	secret := rand.Text()
	pass.Hash, pass.Expires = hashToken(secret), e.cfg.Now().Add(life)
	return secret, e.store.AddPass(ctx, pass)
}

// SignIn spends a link's secret, or takes a token that may read, and returns the secret
// of a new session. Anything else is ErrNotFound.
func (e *Engine) SignIn(ctx context.Context, secret string) (string, error) {
	token, err := e.Authenticate(ctx, secret)
	pass := store.Pass{Actor: token.Name, Role: string(token.Role), Token: token.Name}
	if errors.Is(err, ErrNotFound) {
		pass, err = e.store.TakePass(ctx, store.Link, hashToken(secret), e.cfg.Now())
	}
	if err != nil {
		return "", err
	}
	if !TokenRole(pass.Role).Covers(RoleView) {
		return "", ErrNotFound
	}
	pass.Kind = store.Session
	return e.addPass(ctx, pass, SessionLife)
}

// Visitor returns whose session it is, or ErrNotFound. It caches nothing.
func (e *Engine) Visitor(ctx context.Context, session string) (Visitor, error) {
	pass, err := e.store.Pass(ctx, store.Session, hashToken(session), e.cfg.Now())
	return Visitor{pass.Actor, TokenRole(pass.Role)}, err
}

// SignOut ends a session, if it has not ended.
func (e *Engine) SignOut(ctx context.Context, session string) error {
	if _, err := e.store.TakePass(ctx, store.Session, hashToken(session), e.cfg.Now()); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// SignOutAll ends every link and session, and returns how many there were.
func (e *Engine) SignOutAll(ctx context.Context) (int64, error) { return e.store.DeletePasses(ctx) }
