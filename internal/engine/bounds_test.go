package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
)

func TestAllThatARequestHoldsCountsAgainstMemory(t *testing.T) {
	const many = 200_000
	long := strings.Repeat("u", maxRecentExchange)
	for name, req := range map[string]chat.Request{
		"images":      {Conversation: chat.Conversation{Uninspected: slices.Repeat([]string{"image at /messages/0"}, many)}},
		"empty turns": {Conversation: chat.Conversation{Turns: make([]chat.Turn, many)}},
		"path":        {Conversation: chat.Conversation{Turns: []chat.Turn{{Parts: []chat.Part{{Path: long}}}}}},
		"caller":      {Caller: long},
		"session":     {Session: long},
	} {
		e := open(t, Config{DB: InMemory, NoStarter: true})
		decision := e.Check(req)
		if _, kept := e.recall(decision.ID); kept {
			t.Errorf("a request is kept for all its %s", name)
		}
		if named := e.storable(decision).Uninspected; name == "images" && (len(named) != 101 || named[100] != "and 199900 more") {
			t.Errorf("%d images are named in the stored decision", len(named))
		}
	}
}
