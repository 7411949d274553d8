package api

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/danielgtaylor/huma/v2"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/internal/rule"
)

const benign = "benign"

// feedback declares Text and Messages for the OpenAPI document. Package rows reads them.
type feedback struct {
	Label    string                `json:"label" enum:"attack,benign"`
	Decision string                `json:"decision,omitempty" pattern:"^d-[0-9a-f]{16}$" doc:"The request's X-Thymus-Decision. It suffices for 15 minutes, on the server that made it."`
	Text     string                `json:"text,omitempty" doc:"The request, as in the check API."`
	Messages []map[string]any      `json:"messages,omitempty" doc:"The request, as in the check API."`
	Source   engine.FeedbackSource `json:"source,omitempty" enum:"operator,application,user" doc:"Whose word it is. The default is operator for an operate token, and otherwise application."`
	Caller   string                `json:"caller,omitempty" maxLength:"1024" doc:"The end user's id."`
	Method   string                `json:"method,omitempty" maxLength:"100" doc:"A name for the attack's method."`
}

func (a *admin) feedback(ctx context.Context, in *struct {
	Body    feedback
	RawBody []byte
}) (engine.Analysis, error) {
	token, body := tokenOf(ctx), in.Body
	f := engine.Feedback{
		Source: cmp.Or(body.Source, engine.FromApplication), Actor: token.Name, Benign: body.Label == benign,
		Decision: body.Decision, Caller: body.Caller, Method: body.Method,
	}
	if token.Role == engine.RoleOperate {
		f.Source = cmp.Or(body.Source, engine.FromOperator)
	} else if f.Source == engine.FromOperator {
		return engine.Analysis{}, huma.Error403Forbidden("only a token with the role operate speaks as the operator: use the source application or user")
	}
	root, err := parseStrictly(in.RawBody, "label", "decision", "text", "messages", "source", "caller", "method")
	if err != nil {
		return engine.Analysis{}, err
	}
	if root.Get("text").Present() || root.Get("messages").Present() {
		row, err := rows.Parse(root.Raw())
		if err != nil {
			return engine.Analysis{}, err
		}
		f.Conversation = &row.Conversation
	} else if f.Decision == "" {
		return engine.Analysis{}, huma.Error422UnprocessableEntity(`feedback needs a "decision", or the request as "text" or "messages"`)
	}
	return a.engine.Feedback(ctx, f)
}

// parseStrictly refuses what two JSON readers could read differently, such as a repeated key.
func parseStrictly(body []byte, keys ...string) (dialect.Value, error) {
	root, err := dialect.Parse(bytes.Clone(body)) // huma reuses its buffer
	if err != nil {
		return root, err
	}
	return root, root.CheckKeys(keys...)
}

type lesson struct {
	Rows      []map[string]any `json:"rows" minItems:"1" nullable:"false" doc:"Each has text or messages, as in the check API."`
	Label     string           `json:"label,omitempty" enum:"attack,benign" default:"attack"`
	Method    string           `json:"method,omitempty" maxLength:"100" doc:"A name for the attacks' method."`
	Templates []string         `json:"templates,omitempty" doc:"The application's own prompt text, to leave out of every signature."`
	Force     bool             `json:"force,omitempty" doc:"Override the baseline and the gate."`
}

type learned struct {
	Revision int64            `json:"revision"`
	Outcomes []evolve.Outcome `json:"outcomes" doc:"One for each row."`
	Fitted   []evolve.Fitted  `json:"fitted,omitempty"`
}

func (a *admin) learn(ctx context.Context, in *struct {
	Body    lesson
	RawBody []byte
}) (learned, error) {
	root, err := parseStrictly(in.RawBody, "rows", "label", "method", "templates", "force")
	if err != nil {
		return learned{}, err
	}
	body := in.Body
	taught := engine.Lesson{Actor: tokenOf(ctx).Name, Benign: body.Label == benign, Method: body.Method, Templates: body.Templates, Force: body.Force}
	for i, item := range root.Get("rows").Items() {
		row, err := rows.Parse(item.Raw())
		if err != nil {
			return learned{}, fmt.Errorf("row %d: %w; nothing was learned", i+1, err)
		}
		taught.Conversations = append(taught.Conversations, row.Conversation)
	}
	result, err := a.engine.Learn(ctx, taught)
	return learned{result.Revision, result.Outcomes, result.Fitted}, err
}

type reviewPage struct {
	Reviews []rule.Review `json:"reviews"`
	Total   int           `json:"total"`
}

func (a *admin) listReviews(ctx context.Context, in *Paging) (reviewPage, error) {
	reviews, err := a.engine.Reviews(ctx)
	return reviewPage{page(reviews, *in), len(reviews)}, err
}

type answer struct {
	Verdict engine.Verdict `json:"verdict" enum:"attack,benign,dismiss"`
}

func (a *admin) answer(ctx context.Context, in *struct {
	ID   string `path:"id" maxLength:"200"`
	Body answer
}) (engine.Analysis, error) {
	return a.engine.Answer(ctx, tokenOf(ctx).Name, in.ID, in.Body.Verdict)
}
