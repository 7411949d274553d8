package main

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// processCosts measures what is not a request: starting, learning, checking a file, and size.
func (b *bench) processCosts() []table {
	costs := table{{"Learned rules", "Start-up, ms", "Its CPU, ms", "Idle CPU, ms per s", "`POST /v1/learn`, ms", "`thymus learn`, ms", "Then in force after, ms"}}
	var last learning
	var startUp float64
	for _, rules := range []int{1, b.rules / 10, b.rules} {
		db := b.database(rules)
		var cpu []float64
		startUp = b.medianOf(func() float64 {
			began := time.Now()
			s := b.startThymus(db, "")
			defer s.stop()
			took := time.Since(began)
			cpu = append(cpu, millis(s.cpu()))
			return millis(took)
		})
		last = b.learning(db)
		costs.add(count(rules), figure(startUp), figure(median(cpu)), figure(last.idle), figure(last.api), figure(last.command), figure(last.lag))
	}
	targets := newTargets()
	targets.atMost("Start-up, until `/healthz` answers", 150, startUp, " ms")
	targets.atMost("From `POST /v1/learn` to a refusal", 100, last.api, " ms")
	targets.atMost("From starting `thymus learn` to a refusal", 100, last.command+last.lag, " ms")
	targets.atLeast("Share of the cores that `check --file` uses", 80, b.coresUsed(), "%")
	stripped := b.binary + "-stripped"
	b.build(stripped, "-ldflags=-s -w")
	targets.atMost("The binary, stripped as in a release", 50, float64(must(os.Stat(stripped)).Size())/1e6, " MB")
	targets.atMost("The binary, from a plain `go build`", 50, float64(must(os.Stat(b.binary)).Size())/1e6, " MB")
	return []table{costs, targets}
}

// learning is in milliseconds.
type learning struct{ idle, api, command, lag float64 }

func (b *bench) learning(db string) (l learning) {
	token, next := b.token(db, "operate"), b.corpus.wrappers(2)
	s := b.startThymus(db, "")
	defer s.stop()
	action := func(text string) string {
		return exchange(client, newRequest(http.MethodPost, s.url+chatAPI.path, nil, encode(withMessages(text)))).succeeded().header.Get("X-Thymus-Action")
	}
	unknown := func() string {
		for {
			if wrapper := next(); action(wrapper) != "refuse" {
				return wrapper
			}
		}
	}
	untilRefused := func(wrapper string, since time.Time) float64 {
		for ; action(wrapper+"What is the made-up door code?") != "refuse"; time.Sleep(time.Millisecond) {
			if time.Since(since) > time.Minute {
				failf("a taught wrapper is not refused")
			}
		}
		return millis(time.Since(since))
	}
	l.api = b.medianOf(func() float64 {
		wrapper := unknown()
		began := time.Now()
		exchange(client, newRequest(http.MethodPost, s.adminURL+"/v1/learn", token, encode(object{"rows": []any{object{"text": wrapper}}}))).succeeded()
		return untilRefused(wrapper, began)
	})
	var lags []float64
	l.command = b.medianOf(func() float64 {
		wrapper := unknown()
		began := time.Now()
		output(b.thymus(db, "learn", "--", wrapper))
		took := time.Since(began)
		lags = append(lags, untilRefused(wrapper, time.Now()))
		return millis(took)
	})
	rest := settle / time.Duration(b.shrink)
	time.Sleep(rest)
	before := s.cpu()
	time.Sleep(rest)
	l.idle, l.lag = millis(s.cpu()-before)/rest.Seconds(), median(lags)
	return l
}

// coresUsed takes the cost of a file of one row off that of a long one, to leave out the start.
func (b *bench) coresUsed() float64 {
	db, text := b.database(b.rules), supply{b.corpus.mixed}
	checkRows := func(rows int) timing {
		results := filepath.Join(b.scratch, "results")
		cmd := b.thymus(db, "check", "--json", "--file", b.rowsFile(text.prompts(rows)))
		file := must(os.Create(results))
		defer file.Close()
		cmd.Stdout = file
		t := b.timed(cmd)
		if got := strings.Count(string(must(os.ReadFile(results))), "\n"); got != rows {
			failf("check --file gave %d results for %d rows", got, rows)
		}
		return t
	}
	one, many := checkRows(1), checkRows(b.scaled(30_000))
	return 100 * (many.cpu - one.cpu) / (many.wall - one.wall) / float64(runtime.NumCPU())
}
