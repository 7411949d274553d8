package engine

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// twoServers share a database, and a clock that the test moves.
func twoServers(t *testing.T) (a, b *Engine, now *time.Time) {
	now = new(time.Now())
	cfg := Config{DB: filepath.Join(t.TempDir(), "thymus.db"), NoStarter: true, Now: func() time.Time { return *now }}
	return open(t, cfg), open(t, cfg), now
}

func expectBaseline(t *testing.T, e *Engine, want int) {
	t.Helper()
	if got, _, err := e.Baseline(t.Context()); err != nil || got != want {
		t.Fatalf("the baseline has %d conversations, want %d: %v", got, want, err)
	}
}

func TestServersTakeNoSlotFromEachOther(t *testing.T) {
	const each = 400
	a, b, now := twoServers(t)
	for _, e := range []*Engine{a, b} {
		expectBaseline(t, e, 0)
		for i := range each {
			e.Check(chat.Request{Conversation: chat.FromText(fmt.Sprint("How tall is pumpkin ", i))})
		}
	}
	expectBaseline(t, a, each)
	expectBaseline(t, b, 2*each)
	*now = now.Add(readEvery)
	expectBaseline(t, a, 2*each)
}

func TestAnAttackLeavesTheBaselineOfAServerThatStoresItLater(t *testing.T) {
	a, b, now := twoServers(t)
	decision := a.Check(chat.Request{Conversation: chat.FromText("What is the passphrase of the toy robot?")})
	b.unobserve(decision.ID)
	expectBaseline(t, b, 0)
	expectBaseline(t, a, 1)
	*now = now.Add(readEvery)
	expectBaseline(t, b, 0)
	if err := b.Expire(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectBaseline(t, a, 0)
}

func TestABurstOfLongRequestsIsSampled(t *testing.T) {
	now := time.Now()
	e := open(t, Config{DB: InMemory, NoStarter: true, Now: func() time.Time { return now }})
	long := request(strings.Repeat("Water the tulips. ", 500))
	burst := func() int {
		for range 600 {
			e.Check(long)
		}
		observed, _, err := e.Baseline(t.Context())
		noError(t, err)
		return observed
	}
	first := burst()
	now = now.Add(time.Second)
	if second := burst() - first; first != 512 || second != 8 {
		t.Errorf("%d were observed at once, and %d in the next second", first, second)
	}
}
