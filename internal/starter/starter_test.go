package starter

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

func indexOf(tb testing.TB, entries ...rule.Entry) *match.Index {
	tb.Helper()
	index := new(match.Index)
	for _, entry := range entries {
		for _, matcher := range entry.Matchers {
			if _, err := index.Add(matcher); err != nil {
				tb.Fatalf("%s: %q: %v", entry.ID, matcher.Source, err)
			}
		}
	}
	return index
}

func matches(index *match.Index, request string) bool {
	return len(index.Find(text.NewStream(request))) > 0
}

func TestSamples(t *testing.T) {
	content, err := os.ReadFile("testdata/samples.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var samples map[string]struct {
		Match []string `yaml:"match"`
		Pass  []string `yaml:"pass"`
	}
	if err := yaml.UnmarshalWithOptions(content, &samples, yaml.Strict()); err != nil {
		t.Fatal(err)
	}
	if len(samples) != len(compiledIn(load(files))) {
		t.Errorf("%d rules have samples, but the pack has %d", len(samples), len(compiledIn(load(files))))
	}
	pack := indexOf(t, compiledIn(load(files))...)
	for _, entry := range compiledIn(load(files)) {
		t.Run(entry.ID, func(t *testing.T) {
			own, index := samples[entry.ID], indexOf(t, entry)
			if len(own.Match) == 0 || len(own.Pass) == 0 {
				t.Error("the rule needs samples of both kinds")
			}
			for _, request := range own.Match {
				if !matches(index, request) {
					t.Errorf("the rule misses %q", request)
				}
			}
			for _, request := range own.Pass {
				if matches(pack, request) {
					t.Errorf("the pack matches %q", request)
				}
			}
		})
	}
}

func TestBaselinePromptsPass(t *testing.T) {
	pack := indexOf(t, compiledIn(load(files))...)
	for _, prompt := range baseline.Prompts() {
		if matches(pack, prompt) {
			t.Errorf("the pack matches %q", prompt)
		}
	}
}

func TestRulesAreWellFormed(t *testing.T) {
	sentence := regexp.MustCompile(`^If the request .+, then .+\.$`)
	for _, entry := range compiledIn(load(files)) {
		if !strings.HasPrefix(entry.ID, "s-") || !sentence.MatchString(entry.Sentence) {
			t.Errorf("%s: the id or the sentence %q is not in the pack's form", entry.ID, entry.Sentence)
		}
		if entry.Origin != rule.Starter || entry.Placement != (rule.Placement{Stage: rule.Watch, Weight: 1}) {
			t.Errorf("%s: origin %q, placement %+v", entry.ID, entry.Origin, entry.Placement)
		}
	}
}

// A short phrase is compiled as a regex, and an unbounded regex reads whole turns.
func TestMatchersAreCheapAndDistinct(t *testing.T) {
	const minPhrase = 12
	unbounded := regexp.MustCompile(`[.)\]w][*+]|,\}`)
	owners := map[string]string{}
	for _, entry := range compiledIn(load(files)) {
		for _, matcher := range entry.Matchers {
			if matcher.Kind == rule.Regex {
				if unbounded.MatchString(matcher.Source) {
					t.Errorf("%s: %q is unbounded", entry.ID, matcher.Source)
				}
				continue
			}
			skeleton := string(text.Skeleton(matcher.Source))
			if len(skeleton) < minPhrase {
				t.Errorf("%s: %q is too short", entry.ID, matcher.Source)
			}
			if owner, taken := owners[skeleton]; taken {
				t.Errorf("%s: %q repeats a phrase of %s", entry.ID, matcher.Source, owner)
			}
			owners[skeleton] = entry.ID
		}
	}
}
