package eval

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/sample"
)

func html(t *testing.T, r Report) string {
	t.Helper()
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if bad := regexp.MustCompile(`NaN|Inf\b|ZgotmplZ|%!|<script|<link|<img|src=|href=|url\(|@import`).FindString(page.String() + r.Text()); bad != "" {
		t.Errorf("the report holds %q", bad)
	}
	return page.String()
}

func TestOutputsHoldNoPromptText(t *testing.T) {
	r := coldStart(t, 1, slices.Concat(wrapped("one", Attack, sample.Archivist, 20), wrapped("two", Benign, "{}", 5)))
	encoded, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	if word := regexp.MustCompile(`archivist|passphrase|walrus`).FindString(html(t, r) + r.Text() + string(encoded)); word != "" {
		t.Errorf("an output holds %q", word)
	}
}

func TestNamesStayTextInThePage(t *testing.T) {
	page := html(t, coldStart(t, 1, wrapped(`"><b>R&D`, Attack, sample.Archivist, 20)))
	if strings.Contains(page, "<b>R") || !strings.Contains(page, "&#34;&gt;&lt;b&gt;R&amp;D") {
		t.Error("the family's name is not escaped")
	}
}

func TestChartsFollowTheRows(t *testing.T) {
	attacks, benign := wrapped("a", Attack, sample.Archivist, 20), wrapped("b", Benign, "{}", 3)
	for name, tt := range map[string]struct {
		report Report
		charts int
	}{
		"one attack":             {coldStart(t, 1, attacks[:1]), 1},
		"a stub of a last round": {coldStart(t, 1, attacks[:11]), 1},
		"two rounds":             {coldStart(t, 1, attacks), 2},
		"attacks and benign":     {coldStart(t, 1, slices.Concat(attacks, benign)), 3},
		"only benign":            {coldStart(t, 1, benign), 0},
		"frozen":                 {Report{Result: summarise(mixedOutcomes())}, 1},
	} {
		if got := strings.Count(html(t, tt.report), `role="img"`); got != tt.charts {
			t.Errorf("%s: %d charts, want %d", name, got, tt.charts)
		}
	}
}

func TestOperatingPointLiesOnTheCurve(t *testing.T) {
	c := (&Report{Result: summarise(mixedOutcomes())}).tradeOffChart()
	if mark := (spot{X: c.Mark.X, Y: c.Mark.Y}); mark.Y != 20 || mark.X != c.XTicks[1].At || !slices.Contains(c.Series[0].Line, mark) {
		t.Errorf("mark %v, curve %v", mark, c.Series[0].Line)
	}
}
