package cli

import (
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rows"
)

// inspected is a row with its decision.
type inspected struct {
	rows.Row
	decision chat.Decision
}

// The rows that are read ahead are at most so many, and hold at most so much text unless
// there is only one.
const (
	rowsAhead  = 256
	bytesAhead = rows.MaxRowSize
)

// inspectAll decides on rows on every core, and yields them in order. An error takes its
// row's turn.
func inspectAll(all iter.Seq2[rows.Row, error], inspect func(chat.Conversation) chat.Decision) iter.Seq2[inspected, error] {
	type job struct {
		inspected
		err  error
		size int64
		done chan struct{}
	}
	return func(yield func(inspected, error) bool) {
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		room := semaphore.NewWeighted(bytesAhead)
		waiting, inOrder := make(chan *job, rowsAhead), make(chan *job, rowsAhead)
		go func() {
			defer close(waiting)
			defer close(inOrder)
			for row, err := range all {
				// Every row takes its share of the room, so the channels never fill.
				j := &job{inspected{Row: row}, err, min(max(textSize(row), bytesAhead/rowsAhead), bytesAhead), make(chan struct{})}
				if room.Acquire(ctx, j.size) != nil {
					return
				}
				inOrder <- j
				waiting <- j
			}
		}()
		for range runtime.GOMAXPROCS(0) {
			go func() {
				for j := range waiting {
					j.decision = inspect(j.Conversation)
					close(j.done)
				}
			}()
		}
		for j := range inOrder {
			if <-j.done; !yield(j.inspected, j.err) {
				return
			}
			room.Release(j.size)
		}
	}
}

func textSize(row rows.Row) (size int64) {
	for _, turn := range row.Conversation.Turns {
		for _, part := range turn.Parts {
			size += int64(len(part.Path) + len(part.Text))
		}
	}
	return size
}
