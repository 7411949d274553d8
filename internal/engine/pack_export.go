package engine

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/pack"
	"github.com/thymus/thymus/internal/text"
)

// Export asks for a pack of the application's own rules.
type Export struct {
	Name string
	// Version is one above the last export's, unless it is set.
	Version int64
	Life    time.Duration
	// Approve names rules whose fragments the operator has read, and Except rules to leave out.
	Approve, Except []string
	// Key is nil for a preview, which changes nothing.
	Key ed25519.PrivateKey
}

// Exported is a pack, and what became of each rule.
type Exported struct {
	pack.Manifest
	Choices []pack.Choice `json:"rules"`
	File    []byte        `json:"-"`
}

// published is what an application remembers of its last export under a name.
type published struct {
	Version int64    `json:"version"`
	Digests []string `json:"digests"`
}

// exportWitnesses is how many of the newest incidents an export compares.
const exportWitnesses = 2000

// ExportPack chooses the rules that may leave and, given a key, signs them.
func (e *Engine) ExportPack(ctx context.Context, x Export) (Exported, error) {
	state := "pack-published/" + e.cfg.App + "/" + x.Name
	if err := pack.CheckName(x.Name); err != nil {
		return Exported{}, invalid(err)
	}
	last, saved, err := loadJSON[published](ctx, e, state)
	if err != nil {
		return Exported{}, err
	}
	now := e.cfg.Now().UTC().Truncate(time.Second)
	out := Exported{Manifest: pack.Manifest{Name: x.Name, Version: cmp.Or(x.Version, last.Version+1), Created: now, Expires: now.Add(x.Life)}}
	if out.Version <= last.Version {
		return out, mistakef(ErrInvalid, "the version of pack %s must be above %d", x.Name, last.Version)
	}
	if out.Choices, err = e.choose(ctx, x, last); err != nil || x.Key == nil {
		return out, err
	}
	p := pack.Pack{Manifest: out.Manifest}
	for _, choice := range out.Choices {
		if choice.Exported {
			p.Rules = append(p.Rules, choice.Rule)
		}
	}
	// From the wrong database, an empty pack would withdraw every rule from its importers.
	if len(p.Rules) == 0 && saved == nil {
		return out, mistakef(ErrInvalid, "no rule of application %s may be exported: a preview says why", e.cfg.App)
	}
	if out.File, err = pack.Sign(p, x.Key); err != nil {
		return out, invalid(err)
	}
	value, _ := json.Marshal(published{p.Version, p.Digests()}) // Numbers and strings cannot fail.
	if swapped, err := e.store.Swap(ctx, state, saved, value); !swapped {
		return out, cmp.Or(err, errors.New("another export of this pack came first: try again"))
	}
	return out, nil
}

func (e *Engine) choose(ctx context.Context, x Export, last published) ([]pack.Choice, error) {
	for _, id := range slices.Concat(x.Approve, x.Except) {
		if entry, ok := e.Policy().Entry(id); !ok {
			return nil, noRule(id)
		} else if !evolve.IsPortable(entry) && slices.Contains(x.Approve, id) {
			return nil, mistakef(ErrInvalid, "rule %s cannot be exported: only the application's own signatures, phrases and regexes can, if they are in force and not in doubt", id)
		}
	}
	attacks, err := e.store.Attacks(ctx, e.cfg.App)
	if err != nil {
		return nil, err
	}
	incidents, err := e.store.Incidents(ctx, e.cfg.App, e.cfg.Now(), exportWitnesses)
	if err != nil {
		return nil, err
	}
	for _, incident := range incidents {
		for _, example := range evolve.Suspects(incident) {
			attacks = append(attacks, evolve.SampleOf(example))
		}
	}
	return pack.Select(e.Policy(), pack.Grounds{
		Attacks: attacks, Approved: x.Approve, Excepted: x.Except, Published: last.Digests,
		IsPrivate: func(s string) bool { return e.redact(s) != text.Visible(s) },
	}), nil
}

// loadJSON returns saved state, and its bytes, which are nil if there is none.
func loadJSON[T any](ctx context.Context, e *Engine, name string) (value T, saved []byte, err error) {
	if saved, err = e.store.Load(ctx, name); err == nil && saved != nil {
		err = json.Unmarshal(saved, &value)
	}
	return value, saved, err
}
