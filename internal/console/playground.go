package console

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/anthropic"
	"github.com/thymus/thymus/internal/dialect/gemini"
	"github.com/thymus/thymus/internal/dialect/ollama"
	"github.com/thymus/thymus/internal/dialect/openai"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
)

type playground struct {
	// Text, Method and Label repeat the form.
	Text, Method, Label string
	Problem             string
	Result              *explained
	Preview             *preview
}

// showPlayground starts from a decision's excerpt, if one is named.
func showPlayground(v *visit) error {
	var page playground
	if id := v.value("decision"); id != "" {
		c, err := v.e.Case(v.ctx, id)
		if err != nil {
			return err
		}
		if c.Excerpt != nil {
			page.Text = written(c.Excerpt.Conversation())
		}
	}
	if page.Text == "" {
		return v.render("playground", "Playground", page)
	}
	return renderTrial(v, page)
}

func tryConversation(v *visit) error {
	return renderTrial(v, playground{Text: v.value("text"), Method: clip(v.value("method"), maxMethod), Label: v.value("label")})
}

func renderTrial(v *visit, page playground) error {
	conversation, err := read(page.Text)
	if err == nil {
		page.Result = new(explain(v.e, v.e.Try(conversation)))
	}
	if err == nil && page.Label != "" {
		page.Preview, err = previewOf(v.e.PreviewLesson(v.ctx, conversation, page.Label == string(engine.IsBenign), page.Method))
	}
	if page.Problem, err = v.complaint(err); err != nil {
		return err
	}
	return v.render("playground", "Playground", page)
}

func teachConversation(v *visit) error {
	benign, err := v.isBenign()
	if err != nil {
		return err
	}
	conversation, err := read(v.value("text"))
	if err != nil {
		return err
	}
	before := v.e.Policy().Revision
	analysis, err := v.e.Teach(v.ctx, v.who.Actor, conversation, benign, clip(v.value("method"), maxMethod))
	if err != nil {
		return err
	}
	target := v.base() + "playground"
	if len(analysis.Rules) > 0 {
		target = v.base() + "rules/" + analysis.Rules[0]
	}
	return v.done(target, describe(analysis), before, analysis.Revision)
}

// read takes any API's request, a row of the check API, a list of messages, or else a prompt.
func read(pasted string) (chat.Conversation, error) {
	pasted = strings.TrimPrefix(pasted, "\ufeff")
	switch {
	case pasted == "":
		return chat.Conversation{}, problem{http.StatusUnprocessableEntity, "Paste a prompt or a conversation."}
	case pasted[0] == '[' && strings.Contains(pasted, `"role"`) && json.Valid([]byte(pasted)):
		pasted = `{"messages":` + pasted + `}`
	case apiOf(pasted) != nil:
		request, err := apiOf(pasted).Read(new(url.URL), []byte(pasted))
		if err != nil {
			return chat.Conversation{}, err
		}
		return request.Conversation(), nil
	case pasted[0] != '{' || !strings.Contains(pasted, `"messages"`) && !strings.Contains(pasted, `"text"`):
		return chat.FromText(pasted), nil
	}
	row, err := rows.Parse([]byte(pasted))
	return row.Conversation, err
}

// apiOf returns the API of a request that keeps its system text outside any messages, or nil.
// Read as a prompt, that text would be learned.
func apiOf(pasted string) dialect.Dialect {
	root, _ := dialect.Parse([]byte(pasted)) // What does not parse has no members.
	switch has := func(key string) bool { return root.Get(key).Present() }; {
	case has("contents"):
		return gemini.Generate{}
	case has("messages") && has("system"):
		return anthropic.Messages{}
	case has("messages") || has("text") && root.Get("text").Kind() == '"':
		return nil
	case has("input") || has("instructions"):
		return openai.Responses{}
	case has("prompt") && root.Get("prompt").Kind() == '"':
		return ollama.Generate{}
	}
	return nil
}

// written gives a conversation in a form that read takes.
func written(conversation chat.Conversation) string {
	type message struct {
		Role    chat.Source `json:"role"`
		Content string      `json:"content"`
	}
	var messages []message
	for _, turn := range conversation.Turns {
		var texts []string
		for _, part := range turn.Parts {
			texts = append(texts, part.Text)
		}
		if turn.Source == chat.Definition {
			turn.Source = chat.System
		}
		messages = append(messages, message{turn.Source, strings.Join(texts, "\n")})
	}
	if len(messages) == 0 {
		return ""
	}
	if only := messages[0]; len(messages) == 1 && only.Role == chat.User && strings.IndexAny(strings.TrimSpace(only.Content), "[{") != 0 {
		return only.Content
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(messages) // Strings always encode.
	return out.String()
}
