package api

import "github.com/thymus/thymus/internal/chat"

// objects reports whether a gateway must not send a request on as it is.
func (c *call) objects(decision chat.Decision) bool {
	return decision.Action == chat.Refuse || len(c.engine.Objections(decision, c.PassEscalations)) > 0
}

// contentOf returns the strings in some turns, without names and keys.
func contentOf(turns []chat.Turn) (texts []string) {
	for _, turn := range turns {
		for _, part := range turn.Parts {
			if !part.Meta {
				texts = append(texts, part.Text)
			}
		}
	}
	return texts
}
