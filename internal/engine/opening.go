package engine

import (
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/text"
)

// An opening is the first openingSize bytes of what redaction leaves of openingRead.
const (
	openingSize = 280
	openingRead = 2 << 10
)

// opening takes the same time however long the request is.
func (e *Engine) opening(conversation chat.Conversation) string {
	start, _ := e.redactEncoded(e.redactedStart(startOf(conversation)))
	return head(start, openingSize)
}

// startOf returns the start of the newest user turn, not redacted.
func startOf(conversation chat.Conversation) (start string) {
	for _, turn := range slices.Backward(conversation.Turns) {
		if turn.Source != chat.User {
			continue
		}
		for _, part := range turn.Parts {
			if len(start) >= openingRead {
				break
			}
			if isNoProse(part) {
				continue
			}
			if start != "" {
				start += guard.PartSeparator
			}
			start += part.Text[:min(len(part.Text), openingRead)]
		}
		break
	}
	return start
}

// redactedStart drops the end of a start that was cut, where half of a value may lie.
func (e *Engine) redactedStart(start string) string {
	if len(start) < openingRead {
		return text.Printable(e.redact(start))
	}
	// A listed secret may be longer than all that was read.
	secrets := e.cfg.Secrets.Stream()
	secrets.Write(start)
	redacted := e.redact(strings.ToValidUTF8(start[:secrets.Settled()], ""))
	redacted = head(redacted, len(redacted)-maxPrivateValue)
	return text.Printable(redacted)
}
