package llm

import (
	"maps"
	"sync"
	"time"
)

// Amount is a number of calls and of tokens.
type Amount struct {
	Calls  int `json:"calls"`
	Tokens int `json:"tokens"`
}

func (a Amount) plus(b Amount) Amount  { return Amount{a.Calls + b.Calls, a.Tokens + b.Tokens} }
func (a Amount) minus(b Amount) Amount { return Amount{a.Calls - b.Calls, a.Tokens - b.Tokens} }

// Spend is a budget's state.
type Spend struct {
	// Amount is the last hour's spend that counts against Limit.
	Amount
	Limit Amount `json:"limit"`
	// ByPurpose is the last hour's too, with the purposes that have their own allowance.
	ByPurpose map[Purpose]Amount `json:"by_purpose"`
	// SinceStart is all that this process has spent.
	SinceStart Amount `json:"since_start"`
}

// Ledger is spend by minute since the Unix epoch, and by purpose.
type Ledger map[int64]map[Purpose]Amount

func (l Ledger) add(minute int64, purpose Purpose, amount Amount) {
	if l[minute] == nil {
		l[minute] = map[Purpose]Amount{}
	}
	l[minute][purpose] = l[minute][purpose].plus(amount)
}

func (l Ledger) merge(other Ledger) {
	for minute, amounts := range other {
		for purpose, amount := range amounts {
			l.add(minute, purpose, amount)
		}
	}
}

func (l Ledger) expire(now int64) {
	maps.DeleteFunc(l, func(minute int64, _ map[Purpose]Amount) bool { return minute <= now-60 || minute > now+60 })
}

// Budget bounds the calls and tokens of any sliding hour. A call is reserved at its
// greatest likely cost, so that calls made at once cannot overdraw it.
type Budget struct {
	limit Amount
	now   func() time.Time

	// syncing is held while the stored ledger is read or written.
	syncing sync.Mutex

	mu              sync.Mutex
	stored, pending Ledger
	reserved        map[Purpose]Amount
	sinceStart      Amount
	// spent is the sum of the three as of minute, or nil after a change.
	spent  map[Purpose]Amount
	minute int64
}

// NewBudget returns a budget with an hourly limit.
func NewBudget(limit Amount, now func() time.Time) *Budget {
	const huge = 1 << 50 // so that shares do not overflow
	limit = Amount{int(min(int64(limit.Calls), huge)), int(min(int64(limit.Tokens), huge))}
	return &Budget{limit: limit, now: now, stored: Ledger{}, pending: Ledger{}, reserved: map[Purpose]Amount{}}
}

// Allows returns ErrBudget unless a call of this many tokens could be made now.
func (b *Budget) Allows(purpose Purpose, tokens int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.check(purpose, Amount{1, tokens})
}

func (b *Budget) check(purpose Purpose, cost Amount) error {
	spent := b.lastHour()
	if affordable(purpose, spent, cost, b.limit, func(a Amount) int { return a.Calls }) &&
		affordable(purpose, spent, cost, b.limit, func(a Amount) int { return a.Tokens }) {
		return nil
	}
	return ErrBudget
}

func (b *Budget) lastHour() map[Purpose]Amount {
	if minute := b.now().Unix() / 60; b.spent == nil || minute != b.minute {
		b.spent, b.minute = maps.Clone(b.reserved), minute
		for _, ledger := range []Ledger{b.stored, b.pending} {
			ledger.expire(minute)
			for _, amounts := range ledger {
				for purpose, amount := range amounts {
					b.spent[purpose] = b.spent[purpose].plus(amount)
				}
			}
		}
	}
	return b.spent
}

// reserve sets a cost aside until settle gives the real one. A nil budget has no limit.
func (b *Budget) reserve(purpose Purpose, cost Amount) (settle func(Amount), err error) {
	if b == nil {
		return func(Amount) {}, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.check(purpose, cost); err != nil {
		return nil, err
	}
	b.reserved[purpose], b.spent = b.reserved[purpose].plus(cost), nil
	return func(actual Amount) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.reserved[purpose], b.spent = b.reserved[purpose].minus(cost), nil
		if actual != (Amount{}) {
			b.pending.add(b.now().Unix()/60, purpose, actual)
			b.sinceStart = b.sinceStart.plus(actual)
		}
	}, nil
}

// Spend returns what has been spent, with what is reserved.
func (b *Budget) Spend() Spend {
	b.mu.Lock()
	defer b.mu.Unlock()
	spend := Spend{Limit: b.limit, ByPurpose: maps.Clone(b.lastHour()), SinceStart: b.sinceStart}
	for _, purpose := range []Purpose{Screen, Hold, Novel, Sample, Reflect} {
		spend.Amount = spend.plus(spend.ByPurpose[purpose])
	}
	return spend
}

// Load takes in the stored ledger, which other processes may have added to.
func (b *Budget) Load(load func() (Ledger, error)) error {
	b.syncing.Lock()
	defer b.syncing.Unlock()
	return b.load(load)
}

func (b *Budget) load(load func() (Ledger, error)) error {
	stored, err := load()
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stored, b.spent = Ledger{}, nil
	b.stored.merge(stored)
	return nil
}

// Save adds what this process has spent since the last Save, if anything, to the stored ledger.
func (b *Budget) Save(load func() (Ledger, error), save func(Ledger) error) error {
	b.syncing.Lock()
	defer b.syncing.Unlock()
	b.mu.Lock()
	idle := len(b.pending) == 0
	b.mu.Unlock()
	if idle {
		return nil
	}
	if err := b.load(load); err != nil {
		return err
	}
	b.mu.Lock()
	moved, whole := b.pending, Ledger{}
	b.pending = Ledger{}
	b.stored.merge(moved)
	whole.merge(b.stored)
	b.mu.Unlock()
	whole.expire(b.now().Unix() / 60)
	err := save(whole)
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		for minute, amounts := range moved {
			for purpose, amount := range amounts {
				b.stored.add(minute, purpose, Amount{}.minus(amount))
				b.pending.add(minute, purpose, amount)
			}
		}
	}
	return err
}
