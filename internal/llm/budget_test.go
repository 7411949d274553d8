package llm

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thymus/thymus/internal/llm/llmtest"
)

func TestSharesOfTheBudget(t *testing.T) {
	type step struct {
		purpose Purpose
		calls   int
	}
	for name, steps := range map[string][]step{
		"a flood leaves the reserves": {{Screen, 70}, {Hold, 0}, {Sample, 0}, {Novel, 20}, {Reflect, 10}, {Trial, 200}, {Search, 100}, {Index, 0}},
		"samples are capped":          {{Sample, 5}, {Hold, 65}},
		"a reserve runs over":         {{Novel, 90}, {Screen, 0}, {Reflect, 10}},
		"an unknown purpose":          {{"", 0}},
	} {
		for _, limit := range []Amount{{100, 1 << 30}, {1 << 30, 1000}} {
			now := time.Unix(0, 0)
			b := NewBudget(limit, func() time.Time { return now })
			for _, s := range steps {
				calls := 0
				for ; ; calls++ {
					settle, err := b.reserve(s.purpose, Amount{1, 10})
					if err != nil {
						break
					}
					settle(Amount{1, 10})
				}
				if calls != s.calls {
					t.Errorf("%s: %d calls to %s, want %d", name, calls, s.purpose, s.calls)
				}
			}
			spent := b.Spend().Amount
			if now = now.Add(59 * time.Minute); b.Spend().Amount != spent {
				t.Errorf("%s: spend expired early", name)
			}
			if now = now.Add(time.Minute); b.Spend().Calls != 0 || b.Allows(Screen, 10) != nil {
				t.Errorf("%s: spend did not expire", name)
			}
		}
	}
}

func TestCallsMadeAtOnceCannotOverdraw(t *testing.T) {
	budget := NewBudget(Amount{10, 1 << 20}, time.Now)
	client, server := start(t, Config{Budget: budget, Concurrency: 50}, llmtest.Slow(20*time.Millisecond))
	var callers sync.WaitGroup
	for i := range 50 {
		callers.Go(func() {
			if _, err := client.Ask(t.Context(), question(fmt.Sprint(i))); err != nil && !errors.Is(err, ErrBudget) {
				t.Error(err)
			}
		})
	}
	if callers.Wait(); server.Calls() != 7 || budget.Spend().Calls != 7 || budget.Spend().Tokens > 7*20 {
		t.Errorf("%d calls, settled as %+v", server.Calls(), budget.Spend())
	}
}

func TestALateCallIsChargedItsEstimate(t *testing.T) {
	budget := NewBudget(Amount{10, 1 << 20}, time.Now)
	client, _ := start(t, Config{Budget: budget, Timeout: 100 * time.Millisecond}, llmtest.Slow(time.Minute))
	if _, err := client.Ask(t.Context(), question("hi")); !errors.Is(err, errLate) || budget.Spend().Tokens < DefaultMaxTokens {
		t.Errorf("got %v, and spent %+v", err, budget.Spend())
	}
}

func TestBackgroundCallsYieldToTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, admitted := newSlots(2), make(chan string, 4)
		join := func(ctx context.Context, name string, background bool) {
			go func() {
				if s.acquire(ctx, background) {
					admitted <- name
				}
			}()
			synctest.Wait()
		}
		expect := func(name string) {
			t.Helper()
			if synctest.Wait(); len(admitted) != 1 || <-admitted != name {
				t.Fatalf("%s was not admitted alone", name)
			}
		}
		join(t.Context(), "job", true)
		expect("job")
		join(t.Context(), "second job", true)
		join(t.Context(), "request", false)
		expect("request")
		ctx, leave := context.WithCancel(t.Context())
		join(ctx, "one that leaves", false)
		join(t.Context(), "second request", false)
		leave()
		synctest.Wait()
		s.release(true)
		expect("second request")
		s.release(false)
		expect("second job")
	})
}
