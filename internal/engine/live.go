package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// followEvery is how often SQLite is asked for a new revision. PostgreSQL announces one,
	// and is asked every pollEvery in case that is lost.
	followEvery = 20 * time.Millisecond
	pollEvery   = 500 * time.Millisecond
	// taskTimeout ends a task's wait for a database that has gone silent.
	taskTimeout = time.Minute
	// A server renews its place among the followers every renewEvery. One that crashed
	// is waited for until its place lapses.
	renewEvery   = 4 * time.Second
	followerLife = 10 * time.Second

	jobsEvery   = time.Second
	expireEvery = 10 * time.Minute

	// A task that failed is tried again within retryEvery.
	retryEvery = 2 * time.Second

	// Decisions are stored in batches, and less often in a database that a fleet may share. When
	// more than maxWaiting wait, new ones are dropped.
	flushEvery       = 100 * time.Millisecond
	remoteFlushEvery = 500 * time.Millisecond
	maxBatch         = 1024
	maxWaiting       = 16384
	flushTask        = "store decisions"

	// remoteCountEvery keeps a fleet from queueing for the rows that all its servers add to.
	remoteCountEvery = 5 * time.Second

	// farewell bounds the last writes of a closing engine.
	farewell = 5 * time.Second
)

// live is the background work of a started engine.
type live struct {
	*Engine
	id        string
	callerKey []byte
	ctx       context.Context
	cancel    context.CancelFunc
	tasks     sync.WaitGroup

	decisions chan *Record
	// batch holds those that were taken, until they are stored.
	batch []Record
	// dropped counts the decisions that found no room since the last flush, and lost all that were never stored.
	dropped, lost atomic.Int64
	jobs          chan struct{}
	// failing holds the names of the tasks whose last run failed.
	failing sync.Map
	// stoodDown means that another engine has taken over all but this one's last requests.
	stoodDown atomic.Bool

	// announced is the revision that the database last heard this engine enforces.
	announced   int64
	announcedAt time.Time
	// breaks is the store's count as of the snapshot.
	breaks int64
}

// Start makes the engine follow other processes' changes, learn from incidents, store
// decisions and delete what has expired, until Close. Call it once, before any Check.
func (e *Engine) Start(ctx context.Context) error {
	key, err := e.key(ctx)
	if err == nil {
		err = e.shareRetention(ctx)
	}
	if err != nil {
		return err
	}
	l := &live{Engine: e, id: newID("f-"), callerKey: key, decisions: make(chan *Record, maxWaiting), jobs: make(chan struct{}, 1)}
	l.breaks = e.store.Breaks()
	if err := l.follow(ctx); err != nil {
		return err
	}
	ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	l.ctx, e.live = ctx, l
	e.senders.keyWith(key)
	revised, follows, flushes, counts := make(chan struct{}, 1), followEvery, flushEvery, countEvery
	if e.store.IsRemote() {
		follows, flushes, counts = pollEvery, remoteFlushEvery, remoteCountEvery
	}
	context.AfterFunc(ctx, e.store.Watch(revised))
	l.repeat(ctx, "follow the policy", follows, revised, timely(l.follow))
	l.repeat(ctx, flushTask, flushes, nil, timely(l.flush))
	l.repeat(ctx, "store breaches", jobsEvery, nil, timely(e.fileLate))
	l.repeat(ctx, "store counts", counts, nil, e.storeCounts)
	l.repeat(ctx, "learn from incidents", jobsEvery, l.jobs, l.inCharge(e.RunJobs))
	l.repeat(ctx, "tend the rules", tendEvery, nil, l.inCharge(timely(e.Tend)))
	l.repeat(ctx, "delete expired records", expireEvery, nil, l.inCharge(e.inTurn(fmt.Sprint("expire ", e.retention()), expireEvery/2, e.Expire)))
	if e.crew != nil {
		l.repeat(ctx, "try the agents' models", trialsEvery, nil, l.inCharge(e.RunTrials))
	}
	if e.outbox != nil {
		l.repeat(ctx, "share evidence through Redis", exchangeEvery, nil, l.inCharge(e.exchange))
	}
	return nil
}

// StandDown leaves learning to the engine that was opened Beside this started one. It still
// checks requests, and stores what they give, until Close.
func (e *Engine) StandDown() { e.live.stoodDown.Store(true) }

// Failing names the background tasks whose last run failed.
func (e *Engine) Failing() (tasks []string) {
	if e.live != nil {
		for name := range e.live.failing.Range {
			tasks = append(tasks, name.(string))
		}
	}
	slices.Sort(tasks)
	return tasks
}

type task func(context.Context) error

func timely(run task) task {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, taskTimeout)
		defer cancel()
		return run(ctx)
	}
}

func (l *live) inCharge(run task) task {
	return func(ctx context.Context) error {
		if l.stoodDown.Load() {
			return nil
		}
		return run(ctx)
	}
}

// repeat runs a task now, after each pause and when woken. It logs the first of a row of failures.
func (l *live) repeat(ctx context.Context, name string, every time.Duration, wake <-chan struct{}, run task) {
	l.tasks.Go(func() {
		for ctx.Err() == nil {
			pause := min(every, retryEvery)
			if err := run(ctx); err == nil {
				pause = every
				if _, failed := l.failing.LoadAndDelete(name); failed {
					l.cfg.Log.Info("can " + name + " again")
				}
			} else if _, failed := l.failing.Swap(name, true); !failed && ctx.Err() == nil {
				l.cfg.Log.Error("could not "+name+"; will keep trying", "error", err)
			}
			select {
			case <-ctx.Done():
			// Tasks that kept in step would each need a connection, and servers would come all at once.
			case <-time.After(pause - rand.N(pause/5)):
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
	if err := l.fileLate(ctx); err != nil {
		l.cfg.Log.Error("could not store the last breaches", "error", err)
	}
	if err := l.flush(ctx); err != nil {
		l.cfg.Log.Error("could not store the last decisions", "error", err)
	}
	l.storeLastCounts(ctx)
	if err := l.inCharge(l.Tend)(ctx); err != nil {
		l.cfg.Log.Error("could not store the last observations", "error", err)
	}
	_ = l.store.Follow(ctx, l.id, 0, time.Time{}) // If this fails, the place lapses by itself.
}

// follow takes up new revisions, and tells those who wait for that.
func (l *live) follow(ctx context.Context) error {
	l.revising.Lock()
	update, breaks := l.catchUp, l.store.Breaks()
	if breaks != l.breaks {
		update = l.reload
	}
	err := update(ctx)
	if err == nil {
		l.breaks = breaks
	}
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
	if _, stuck := l.failing.Load(flushTask); stuck {
		record.Quote = nil // It would keep its whole request in memory for as long as that lasts.
	}
	select {
	case l.decisions <- &record:
	default:
		l.dropped.Add(1)
		l.lost.Add(1)
	}
}

func (l *live) flush(ctx context.Context) error {
	if dropped := l.dropped.Swap(0); dropped > 0 {
		l.cfg.Log.Warn("the database is behind, so some decisions were enforced but not stored", "count", dropped)
	}
	for waiting := len(l.decisions); waiting > 0 || len(l.batch) > 0; l.batch = nil {
		for ; waiting > 0 && len(l.batch) < maxBatch; waiting-- {
			l.batch = append(l.batch, *<-l.decisions)
		}
		l.batch = slices.DeleteFunc(l.batch, func(r Record) bool { return l.isErased(r.Caller, r.ID) })
		if err := l.store.AddDecisions(ctx, l.batch); err != nil {
			// A batch that was cut off is tried again, since storing it twice does no harm.
			if !errors.Is(err, ErrUnavailable) && ctx.Err() == nil {
				l.lost.Add(int64(len(l.batch)))
				l.batch = nil
			}
			return err
		}
	}
	return nil
}
