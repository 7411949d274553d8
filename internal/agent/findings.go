package agent

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// retrialAfter is how long a failure stands.
	retrialAfter = time.Hour
	// maxCooldowns bounds the wait before another try at a server that is down.
	maxCooldowns = 12
)

// finding is the result of a role's trial, or of the probe of a model's window.
type finding struct {
	Passed bool   `json:"passed"`
	Detail string `json:"detail,omitempty"`
	// Served lists the names that the server gave for the model.
	Served []string `json:"served,omitempty"`
	Window window   `json:"window,omitzero"`
	// Dropped marks a finding about a model that is no longer served.
	Dropped bool      `json:"dropped,omitempty"`
	At      time.Time `json:"at"`
}

func (f finding) stands() bool { return !f.At.IsZero() && !f.Dropped }

// record is a finding, with where it is stored and what keeps a new one from being made.
type record struct {
	finding
	key     string
	unsaved bool
	// obstacle is why the last attempt could not run. The next waits until notBefore.
	obstacle  error
	attempts  int
	notBefore time.Time
}

// trials is what is known of each role's model. Roles with one model share a window.
type trials struct {
	now      func() time.Time
	cooldown time.Duration
	// running holds a token while trials run.
	running chan struct{}

	// mu guards the records' contents. The maps never change.
	mu             sync.Mutex
	roles, windows map[Role]*record
	all            []*record
}

func newTrials(cfg Config) *trials {
	t := &trials{now: cfg.Now, cooldown: cfg.Cooldown, running: make(chan struct{}, 1), roles: map[Role]*record{}, windows: map[Role]*record{}}
	recordOf := func(subject ...any) *record {
		key := fmt.Sprintf("agent-trial-%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", subject)))
		if at := slices.IndexFunc(t.all, func(r *record) bool { return r.key == key }); at >= 0 {
			return t.all[at]
		}
		t.all = append(t.all, &record{key: key})
		return t.all[len(t.all)-1]
	}
	for _, role := range Roles {
		prompt, format := asker{Agents: &Agents{cfg: cfg}, role: role}.messages(""), FormatJSON
		if role == Judge {
			format = cfg.JudgeFormat
		}
		t.roles[role] = recordOf(cfg.URL, cfg.model(role), format, prompt, schemas[role], samplesFor(role, format))
		t.windows[role] = recordOf(cfg.URL, cfg.model(role), probeTokens)
	}
	return t
}

// fitness returns nil if the role's model has passed its trial and its window is known.
func (t *trials) fitness(role Role) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	trial, probe := t.roles[role], t.windows[role]
	switch {
	case trial == nil:
		return ErrUntried
	case trial.stands() && !trial.Passed:
		return fmt.Errorf("%w: %s", ErrUnfit, trial.Detail)
	case trial.stands() && probe.stands():
		return nil
	}
	for _, r := range []*record{trial, probe} {
		if r.obstacle != nil {
			return fmt.Errorf("%w: %w", ErrUntried, r.obstacle)
		}
	}
	return ErrUntried
}

func (t *trials) snapshot(r *record) record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return *r
}

func (t *trials) window(role Role) window { return t.snapshot(t.windows[role]).Window }

// doubtWindow has the window probed again, at most once an hour.
func (t *trials) doubtWindow(role Role) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.windows[role].Passed = false
}

// vouchFor reports whether the model that answered is the one that was tried. If it is
// another, all findings about the first are dropped.
func (t *trials) vouchFor(role Role, served string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	trial, probe := t.roles[role], t.windows[role]
	if !trial.stands() || slices.Contains(trial.Served, served) {
		return trial.stands()
	}
	drop := func(r *record) { r.finding, r.unsaved = finding{Dropped: true, At: t.now()}, true }
	for _, other := range Roles {
		if t.windows[other] == probe {
			drop(t.roles[other])
		}
	}
	drop(probe)
	return false
}

// due reports whether to make a new finding. With force, a failure is not waited out.
func (t *trials) due(r *record, force bool) bool {
	now := t.snapshot(r)
	if now.stands() && now.Passed {
		return false
	}
	return force || !time.Now().Before(now.notBefore) && (!now.stands() || t.now().Sub(now.At) >= retrialAfter)
}

// settle keeps a finding, or else the reason why there is none.
func (t *trials) settle(r *record, f finding, obstacle error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if obstacle != nil {
		r.obstacle, r.notBefore = obstacle, time.Now().Add(time.Duration(min(r.attempts*r.attempts, maxCooldowns))*t.cooldown)
		r.attempts++
		return
	}
	f.At = t.now()
	r.finding, r.unsaved, r.obstacle, r.attempts, r.notBefore = f, true, nil, 0, time.Time{}
}
