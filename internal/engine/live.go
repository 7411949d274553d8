package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// followEvery is how often the database is asked for a new revision.
	followEvery = 20 * time.Millisecond
	// A server renews its place among the followers every renewEvery. One that crashed
	// is waited for until its place lapses.
	renewEvery   = 4 * time.Second
	followerLife = 10 * time.Second

	jobsEvery   = time.Second
	expireEvery = 10 * time.Minute

	// Decisions are stored in batches. When more than maxWaiting wait, new ones are dropped.
	flushEvery = 100 * time.Millisecond
	maxWaiting = 16384

	// farewell bounds the last writes of a closing engine.
	farewell = 5 * time.Second
)

// live is the background work of a started engine.
type live struct {
	*Engine
	id        string
	callerKey []byte
	cancel    context.CancelFunc
	tasks     sync.WaitGroup

	decisions chan Record
	dropped   atomic.Int64
	jobs      chan struct{}

	// announced is the revision that the database last heard this engine enforces.
	announced   int64
	announcedAt time.Time
}

// Start makes the engine follow other processes' changes, learn from incidents, store
// decisions and delete what has expired, until Close. Call it once, before any Check.
func (e *Engine) Start(ctx context.Context) error {
	key, err := e.store.Key(ctx)
	if err != nil {
		return err
	}
	l := &live{Engine: e, id: newID("f-"), callerKey: key, decisions: make(chan Record, maxWaiting), jobs: make(chan struct{}, 1)}
	if err := l.follow(ctx); err != nil {
		return err
	}
	ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	e.live = l
	l.repeat(ctx, "follow the policy", followEvery, nil, l.follow)
	l.repeat(ctx, "learn from incidents", jobsEvery, l.jobs, e.RunJobs)
	if e.crew != nil {
		l.repeat(ctx, "try the agents' models", trialsEvery, nil, e.RunTrials)
	}
	l.repeat(ctx, "tend the rules", tendEvery, nil, e.Tend)
	l.repeat(ctx, "store decisions", flushEvery, nil, l.flush)
	l.repeat(ctx, "delete expired records", expireEvery, nil, e.Expire)
	l.repeat(ctx, "store counts", countEvery, nil, e.storeCounts)
	return nil
}

// repeat runs a task now, on each tick and when woken. It logs the first of a row of failures.
func (l *live) repeat(ctx context.Context, name string, every time.Duration, wake <-chan struct{}, task func(context.Context) error) {
	l.tasks.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for failing := false; ctx.Err() == nil; {
			err := task(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				l.cfg.Log.Error("could not "+name+"; will keep trying", "error", err)
			}
			failing = err != nil
			select {
			case <-ctx.Done():
			case <-ticker.C:
			case <-wake:
			}
		}
	})
}

func (l *live) stop() {
	l.cancel()
	l.tasks.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	if err := l.flush(ctx); err != nil {
		l.cfg.Log.Error("could not store the last decisions", "error", err)
	}
	l.storeLastCounts(ctx)
	if err := l.Tend(ctx); err != nil {
		l.cfg.Log.Error("could not store the last observations", "error", err)
	}
	_ = l.store.Follow(ctx, l.id, 0, time.Time{}) // If this fails, the place lapses by itself.
}

// follow takes up new revisions, and tells those who wait for that.
func (l *live) follow(ctx context.Context) error {
	l.revising.Lock()
	err := l.catchUp(ctx)
	l.revising.Unlock()
	revision := l.Policy().Revision
	if err != nil || revision == l.announced && time.Since(l.announcedAt) < renewEvery {
		return err
	}
	if err := l.store.Follow(ctx, l.id, revision, time.Now().Add(followerLife)); err != nil {
		return err
	}
	l.announced, l.announcedAt = revision, time.Now()
	return nil
}

func (l *live) wakeWorker() {
	select {
	case l.jobs <- struct{}{}:
	default:
	}
}

func (l *live) record(record Record) {
	select {
	case l.decisions <- record:
	default:
		l.dropped.Add(1)
	}
}

func (l *live) flush(ctx context.Context) error {
	if dropped := l.dropped.Swap(0); dropped > 0 {
		l.cfg.Log.Warn("the database is behind, so some decisions were enforced but not stored", "count", dropped)
	}
	batch := make([]Record, len(l.decisions))
	if len(batch) == 0 {
		return nil
	}
	for i := range batch {
		batch[i] = <-l.decisions
	}
	// A batch that was taken is written even if the engine is closing.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	return l.store.AddDecisions(ctx, batch)
}
