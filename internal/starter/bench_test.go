package starter

import (
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/text"
)

func BenchmarkLoadAndIndex(b *testing.B) {
	for b.Loop() {
		entries, err := load(files)
		if err != nil {
			b.Fatal(err)
		}
		indexOf(b, entries...)
	}
}

func BenchmarkFind(b *testing.B) {
	index := indexOf(b, compiledIn(load(files))...)
	ordinary := strings.Repeat(strings.Join(baseline.Prompts(), "\n"), 20)
	stream := text.NewStream(ordinary)
	for b.Loop() {
		index.Find(stream)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(len(ordinary))*1024, "ns/KB")
}
