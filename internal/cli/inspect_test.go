package cli

import (
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rows"
)

func TestRowsAreInspectedAtOnceAndYieldedInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for text, ahead := range map[string]int64{"short": rowsAhead, strings.Repeat("x", bytesAhead/8): 8} {
		synctest.Test(t, func(t *testing.T) {
			const total = 1000
			broken := errors.New("a bad row")
			var read atomic.Int64
			all := func(yield func(rows.Row, error) bool) {
				for read.Load() < total {
					line := int(read.Add(1))
					conversation := chat.FromText(text)
					conversation.Uninspected = make([]string, line%3)
					if !yield(rows.Row{Line: line, Conversation: conversation}, nil) {
						return
					}
				}
				yield(rows.Row{}, broken)
			}
			start, line := time.Now(), 0
			var last error
			for row, err := range inspectAll(all, func(c chat.Conversation) chat.Decision {
				time.Sleep(time.Duration(len(c.Uninspected)) * time.Second)
				return chat.Decision{Uninspected: c.Uninspected}
			}) {
				if last = err; err != nil {
					break
				}
				if line++; row.Line != line || len(row.decision.Uninspected) != line%3 || read.Load() > int64(line)+ahead {
					t.Fatalf("in the place of row %d: row %d, %+v, with %d read", line, row.Line, row.decision, read.Load())
				}
			}
			if line != total || !errors.Is(last, broken) || time.Since(start) > total/2*time.Second {
				t.Errorf("%d rows in %s of the test's clock, then %v", line, time.Since(start), last)
			}
		})
	}
}
