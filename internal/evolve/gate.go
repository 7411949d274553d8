package evolve

import (
	"errors"
	"fmt"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// ErrGate marks a rule that was not made because it would match normal text.
var ErrGate = errors.New("it would match normal text")

// probe is one matcher, compiled alone in order to try it.
type probe struct{ index match.Index }

func newProbe(m rule.Matcher) (*probe, error) {
	p := new(probe)
	_, err := p.index.Add(m)
	return p, err
}

func (p *probe) matches(stream *text.Stream) bool { return len(p.index.Find(stream)) > 0 }

func (p *probe) matchesFully(stream *text.Stream) bool {
	for _, finding := range p.index.Find(stream) {
		if finding.Full {
			return true
		}
	}
	return false
}

// gate replays the baseline against a matcher, and returns a report or an ErrGate.
func (d *Draft) gate(m rule.Matcher) (string, error) {
	p, err := newProbe(m)
	if err != nil {
		return "", err
	}
	for _, prompt := range baseline.Prompts() {
		if p.matches(text.NewStream(prompt)) {
			return "", fmt.Errorf("%w, such as %q", ErrGate, prompt)
		}
	}
	for _, sample := range d.suspects(m) {
		if p.matches(text.NewStream(sample.Text)) {
			return "", fmt.Errorf("%w: trusted sample %s", ErrGate, sample.ID)
		}
	}
	return fmt.Sprintf("passed: matches none of %d shipped requests and %d trusted samples", len(baseline.Prompts()), len(d.policy.Normal().All())), nil
}

// suspects returns the trusted samples that a matcher could match. For a signature,
// those are the few that share a passage with it.
func (d *Draft) suspects(m rule.Matcher) []rule.Sample {
	if m.Kind != rule.Fragments {
		return d.policy.Normal().All()
	}
	var samples []rule.Sample
	shared := d.policy.Normal().Runs(text.Skeleton(m.Source))
	for i, sample := range d.policy.Normal().All() {
		if shared[i] != nil {
			samples = append(samples, sample)
		}
	}
	return samples
}
