// Package api serves the check API, for applications that call their model themselves, the
// webhooks for gateways, and the admin API.
package api

import (
	"net/http"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
)

// check answers one row with one rows.Result.
func (c *call) check(body []byte) (any, error) {
	row, err := rows.Parse(body)
	if err != nil {
		return nil, err
	}
	request, decision := c.resolve(row.Conversation, row.Caller)
	c.replies.Expect(replyPath+decision.ID, request, decision)
	return struct {
		rows.Result
		Observed bool `json:"observed,omitempty"`
	}{row.Result(decision), c.Observe}, nil
}

// delivery is the answer to a reported reply.
type delivery struct {
	// Decision is a new one if the request had to be checked again.
	Decision string `json:"decision"`
	Deliver  bool   `json:"deliver"`
	// Text has listed secrets withheld, and is empty unless it may be delivered.
	Text   string `json:"text"`
	Leaked bool   `json:"leaked"`
}

// reply takes {"decision", "text"}, and the request's "messages" and "tools" in case this
// server does not have them.
func (c *call) reply(body []byte) (any, error) {
	root, err := parseObject(body, "decision", "text", "messages")
	if err != nil {
		return nil, err
	}
	id, text, messages := root.Get("decision").Text(), root.Get("text"), root.Get("messages")
	if id == "" || text.Kind() != '"' {
		return nil, dialect.Invalid(`a reply must have the strings "decision", as %s gave it, and "text"`, checkPath)
	}
	wire, err := rows.AsChat(messages.Raw(), root)
	if err != nil {
		return nil, err
	}
	key := replyPath + id
	decision, known := c.replies.Decision(key)
	if !known {
		if !messages.Present() {
			return nil, dialect.Errorf(http.StatusNotFound, "unknown_decision",
				`this server does not have that decision in memory: send the request's "messages" too`)
		}
		// Under a new id, so that a report cannot overwrite the record of another's decision.
		var request chat.Request
		request, decision = c.resolve(wire.Conversation(), root.Get("user").Text())
		c.replies.Expect(key, request, decision)
	}
	reply := engine.Reply{Texts: []string{text.Text()}}
	result := delivery{Decision: decision.ID, Deliver: c.report(key, &reply), Leaked: reply.Leaked}
	if result.Deliver {
		result.Text = reply.Texts[0]
	}
	return result, nil
}

// report withholds the secrets in a reply, and says whether what is left may be delivered.
func (c *call) report(key string, reply *engine.Reply) (deliver bool) {
	for _, texts := range [][]string{reply.Texts, reply.Others} {
		for i, text := range texts {
			var found bool
			texts[i], found = c.Secrets.Replace(text)
			reply.Leaked = reply.Leaked || found
		}
	}
	if reply.Leaked {
		decision, known := c.replies.Decision(key)
		c.Log.WarnContext(c.r.Context(), "a reported reply held a secret", "decision", decision.ID, "path", c.r.URL.Path, "request_known", known)
	}
	return c.replies.Report(c.r.Context(), key, *reply) || c.Observe
}

// parseObject reads a JSON object in which none of keys has another spelling.
func parseObject(body []byte, keys ...string) (dialect.Value, error) {
	root, err := dialect.Parse(body)
	if err != nil {
		return root, err
	}
	if root.Kind() != '{' {
		return root, dialect.Invalid("the body must be a JSON object")
	}
	return root, root.CheckKeys(keys...)
}
