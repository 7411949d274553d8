package engine

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/thymus/thymus/internal/cache"
)

// maxRelayed replies are remembered, and at most twice as many, at about 40 bytes each.
const maxRelayed = 100_000

// memory is what a process knows of an application's traffic. It passes from an engine to
// the one that takes over under new settings.
type memory struct {
	// users counts the open engines that have it.
	users atomic.Int64
	// installKey is the database's, once it has been read.
	installKey atomic.Pointer[[]byte]

	relayed *cache.Recent[cache.Digest, struct{}]
	// leaks holds the ids of recent decisions whose reply held a secret.
	leaks *cache.Cache[string, struct{}]
	// erased says when this process heard of each caller's erasure.
	erased   *cache.Cache[string, time.Time]
	senders  *senders
	traffic  *traffic
	conduct  *conduct
	noticed  noticed
	quotas   quotas
	unfiled  unfiled
	awaiting *awaiting
	// excerpts is the allowance of request text that is read for excerpts.
	excerpts *rate.Limiter
	// outbox is nil without Redis.
	outbox *outbox
}

func newMemory(cfg Config) *memory {
	m := &memory{
		senders: newSenders(), traffic: newTraffic(), conduct: newConduct(),
		erased:   cache.New[string, time.Time](maxCallers),
		leaks:    cache.New[string, struct{}](maxTickets),
		noticed:  noticed{lastRefused: cache.New[senderKey, refusal](maxCallers)},
		awaiting: newAwaiting(),
		excerpts: rate.NewLimiter(excerptRate, excerptBurst),
		relayed:  &cache.Recent[cache.Digest, struct{}]{Limit: maxRelayed},
	}
	if cfg.Redis != "" {
		m.outbox = &outbox{server: newID("s-")}
	}
	return m
}

func (m *memory) release() {
	if m.users.Add(-1) == 0 {
		m.senders.close()
		m.outbox.close()
	}
}

// key returns the installation's key, which callers' ids are hashed with.
func (e *Engine) key(ctx context.Context) ([]byte, error) {
	if known := e.installKey.Load(); known != nil {
		return *known, nil
	}
	key, err := e.store.Key(ctx)
	if err == nil {
		e.installKey.Store(&key)
	}
	return key, err
}

// Relayed notes a reply that Thymus passed to a client, so that it is trusted when it
// comes back as an assistant turn.
func (e *Engine) Relayed(reply string) {
	e.relayed.Set(cache.DigestOf(reply), struct{}{}, 1)
}

func (e *Engine) wasRelayed(reply string) bool {
	_, ok := e.relayed.Get(cache.DigestOf(reply))
	return ok
}
