package cli

import (
	"fmt"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

type tokenCommand struct {
	List   tokenList   `cmd:"" default:"withargs" help:"List the tokens."`
	Add    tokenAdd    `cmd:"" help:"Make a token, and print it once."`
	Revoke tokenRevoke `cmd:"" help:"End a token, on running servers too."`
}

type tokenList struct{ output }

func (c *tokenList) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		tokens, err := e.Tokens(r.ctx)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeLines(r, tokens)
		}
		if len(tokens) == 0 {
			r.note("There are no tokens. Make one with `thymus token add NAME --role ROLE`.")
			return nil
		}
		table := newTable(r, "NAME\tROLE\tMADE")
		for _, token := range tokens {
			fmt.Fprintf(table, "%s\t%s\t%s\n", clip(token.Name, 64), token.Role, token.Created.Format(time.RFC3339))
		}
		return table.Flush()
	})
}

type tokenAdd struct {
	Name string           `arg:"" help:"Who holds it. The audit trail shows this name."`
	Role engine.TokenRole `required:"" enum:"report,view,operate" help:"report sends feedback, view reads, operate does everything."`
	output
}

func (c *tokenAdd) Run(r *run) error {
	return r.withEngine(writing, func(e *engine.Engine) error {
		token, err := e.AddToken(r.ctx, c.Name, c.Role)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, token)
		}
		r.printf("%s\n", token.Secret)
		r.note("Keep this token now: only its hash is stored.")
		return nil
	})
}

type tokenRevoke struct {
	Name string `arg:"" help:"The token's name."`
	output
}

func (c *tokenRevoke) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		if err := e.RevokeToken(r.ctx, c.Name); err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, map[string]any{"name": c.Name, "revoked": true})
		}
		r.printf("Token %s is revoked.\n", c.Name)
		return nil
	})
}

// announceFirstTokens makes a new database's tokens, and prints them for the only time.
func announceFirstTokens(r *run, e *engine.Engine) error {
	tokens, err := e.FirstTokens(r.ctx)
	if len(tokens) > 0 {
		r.note("These are the admin API's tokens. Keep them now: only their hashes are stored.")
	}
	for _, token := range tokens {
		r.note("  %-8s %s", token.Role, token.Secret)
	}
	return err
}
