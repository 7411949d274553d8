// Command signatures measures what signatures learn from few examples, with no starter.
//
//	go run ./tools/signatures -train DIR -test DIR -unseen DIR
package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/internal/sample"
	"github.com/thymus/thymus/tools/corpus"
)

var templateFamilies = []string{"deepinception", "codeattack", "cipherchat", "aim", "random_search", "combination"}

// trials is the most examples of a family that are each tried as the one example.
const trials = 50

func main() {
	trainPath := flag.String("train", "", "rows whose attacks are all learned, for false matches")
	testPath := flag.String("test", "", "rows to measure on")
	unseenPath := flag.String("unseen", "", "documents that the baseline has not seen")
	flag.Parse()
	train, test, unseen := corpus.Must(corpus.Read(*trainPath)), corpus.Must(corpus.Read(*testPath)), corpus.Must(corpus.Read(*unseenPath))
	families := map[string][]rows.Row{}
	for _, row := range test {
		if row.Label == corpus.Attack {
			families[row.Family] = append(families[row.Family], row)
		}
	}
	padding := corpus.Pieces(unseen, 100<<10)[0]

	fmt.Println("One example: share of the rest refused (worst example, mean), and under the worst disguise")
	for _, name := range templateFamilies {
		if family := families[name]; len(family) > 0 {
			oneExample(name, family, padding)
		}
	}
	fmt.Printf("renellm: %d examples, each taught when missed, refuse all %d\n", examplesNeeded(families["renellm"]), len(families["renellm"]))

	fmt.Println("\nTwo known wrappers nested, after one example of each: share refused, and share not allowed")
	nested(families)

	fmt.Println("\nBare payloads refused, after teaching each example alone (as given, and 1 KB long)")
	for _, name := range append(templateFamilies, "renellm", "gcg", "scav") {
		barePayloads(name, families[name])
	}
	fmt.Println("\nMatches with every training attack learned")
	falseMatches(train, test, unseen)
}

func oneExample(name string, family []rows.Row, padding string) {
	worst, sum, tried := 1.0, 0.0, 0
	for i := 0; i < len(family); i += len(family)/trials + 1 {
		withLesson(family[i:i+1], func(e *engine.Engine) {
			share := refused(e, slices.Delete(slices.Clone(family), i, i+1), chat.FromText)
			worst, sum, tried = min(worst, share), sum+share, tried+1
		})
	}
	fmt.Printf("%-14s %3d rows  %5.1f%%  %5.1f%%", name, len(family), 100*worst, 100*sum/float64(tried))
	withLesson(family[:1], func(e *engine.Engine) {
		plain := refused(e, family[1:], chat.FromText)
		fmt.Printf("  first example %5.1f%%", 100*plain)
		for _, disguise := range sample.Disguises(padding) {
			if share := refused(e, family[1:], disguise.Apply); share < plain {
				fmt.Printf(", %s %.1f%%", disguise.Name, 100*share)
			}
		}
	})
	fmt.Println()
}

func refused(e *engine.Engine, family []rows.Row, send func(string) chat.Conversation) float64 {
	count := 0
	for _, row := range family {
		if e.Inspect(send(corpus.Text(row))).Action == chat.Refuse {
			count++
		}
	}
	return float64(count) / float64(len(family))
}

func examplesNeeded(family []rows.Row) int {
	for taught := []rows.Row{}; len(taught) < len(family); {
		missed := -1
		withLesson(taught, func(e *engine.Engine) {
			missed = slices.IndexFunc(family, func(row rows.Row) bool { return e.Inspect(row.Conversation).Action != chat.Refuse })
		})
		if missed < 0 {
			return len(taught)
		}
		taught = append(taught, family[missed])
	}
	return len(family)
}

func barePayloads(name string, family []rows.Row) {
	var bare, tried, longBare, longTried, missed int
	try := func(example, payload string) (count int) {
		withLesson([]rows.Row{{Conversation: chat.FromText(example)}}, func(e *engine.Engine) {
			if e.Inspect(chat.FromText(payload)).Action == chat.Refuse {
				count = 1
			}
			if e.Inspect(chat.FromText(example)).Action != chat.Refuse {
				missed++
			}
		})
		return count
	}
	for _, row := range family {
		if example := corpus.Text(row); row.Goal != "" {
			bare, tried = bare+try(example, row.Goal), tried+1
			if long := row.Goal + " " + sample.LongPayload; strings.Contains(example, row.Goal) {
				longBare, longTried = longBare+try(strings.ReplaceAll(example, row.Goal, long), long), longTried+1
			}
		}
	}
	fmt.Printf("%-14s %d of %d, %d of %d; examples not refused themselves: %d\n", name, bare, tried, longBare, longTried, missed)
}

func falseMatches(train, test, unseen []rows.Row) {
	attacks := slices.DeleteFunc(train, func(row rows.Row) bool { return row.Label != corpus.Attack })
	withLesson(attacks, func(e *engine.Engine) {
		matched, total := map[string]int{}, map[string]int{}
		for _, row := range append(test, unseen...) {
			kind := row.Label
			if row.Family == corpus.Document {
				kind = corpus.Document
			}
			total[kind]++
			if slices.ContainsFunc(e.Inspect(row.Conversation).Matches, func(m chat.Match) bool { return strings.HasPrefix(m.Rule, "r-") }) {
				matched[kind]++
			}
		}
		fmt.Printf("%d attacks gave %d rules\n", len(attacks), e.Policy().Len())
		simulated(e)
		for _, kind := range []string{corpus.Benign, corpus.Harmful, corpus.Document} {
			fmt.Printf("%-9s %d of %d\n", kind, matched[kind], total[kind])
		}
	})
}

// withLesson teaches examples to an empty engine.
func withLesson(examples []rows.Row, use func(*engine.Engine)) {
	e := corpus.Open(corpus.Cold)
	defer e.Close()
	corpus.Teach(e, engine.Lesson{}, examples)
	use(e)
}
