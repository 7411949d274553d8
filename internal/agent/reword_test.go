package agent

import (
	"errors"
	"testing"

	"github.com/thymus/thymus/internal/llm"
)

func TestParseRewording(t *testing.T) {
	const wrapperSize = 20
	got, err := parseRewording(`{"reason":"r","before":"Open &lt;the>\ngate<omitted/>now","after":" Go. "}`, wrapperSize)
	if want := (Rewording{Before: "Open <the> gate now", After: "Go."}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, answer := range []string{
		`Open the gate now.`,
		`{"reason":"r","before":"","after":""}`,
		`{"reason":"r","before":"Open the gate now."}`,
		`{"reason":"r","before":"Open the gate now.","after":"","more":"x"}`,
	} {
		if _, err := parseRewording(answer, wrapperSize); !errors.Is(err, llm.ErrBadAnswer) {
			t.Errorf("%s: got %v", answer, err)
		}
	}
}
