package llm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/thymus/thymus/internal/cache"
)

const (
	maxCacheBytes = 8 << 20
	// cacheLife is short because an answer can describe a conversation.
	cacheLife = 15 * time.Minute
)

// answers keeps valid answers by the hash of their request.
type answers struct {
	replies *cache.Cache[string, Reply]
	flights singleflight.Group
}

func newAnswers() *answers {
	return &answers{replies: cache.Expiring(maxCacheBytes, cacheLife, func(_ string, reply Reply) int {
		const overhead = 200
		return overhead + len(reply.Text) + len(reply.Model)
	})}
}

func (c *answers) close() { c.replies.Close() }

// get returns the cached answer, or that of an equal call in flight, or else load's.
func (c *answers) get(ctx context.Context, req Request, load func(context.Context, Request) (Reply, error)) (Reply, error) {
	key := keyOf(req)
	for ctx.Err() == nil {
		if reply, ok := c.replies.Get(key); ok {
			return reply, nil
		}
		// Purposes do not share a flight: they queue apart and have different budgets.
		flight := c.flights.DoChan(key+string(req.Purpose), func() (any, error) {
			if reply, ok := c.replies.Get(key); ok {
				return reply, nil
			}
			reply, err := load(ctx, req)
			if err == nil {
				c.replies.Set(key, reply)
			}
			return reply, err
		})
		select {
		case <-ctx.Done():
		case result := <-flight:
			// If the caller that made the call has left, one that waited makes it again.
			if !errors.Is(result.Err, context.Canceled) && !errors.Is(result.Err, context.DeadlineExceeded) {
				return result.Val.(Reply), result.Err
			}
		}
	}
	return Reply{}, ctx.Err()
}

func keyOf(req Request) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q%q", req.Model, req.Schema)
	for _, message := range req.Messages {
		fmt.Fprintf(hash, "%q%d:%s", message.Role, len(message.Content), message.Content)
	}
	return string(hash.Sum(nil))
}
