package main

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/sample"
)

// worker is a guard in a process of its own. It reads a line with a JSON array of texts and
// prints "loaded". After the line "true" it checks them, and prints how many it flagged.
type worker struct {
	*process
	lines *bufio.Reader
}

func (b *bench) startWorker(cmd *exec.Cmd) worker {
	p, lines := b.startPiped(cmd)
	return worker{p, lines}
}

func (w worker) stop() {
	_ = w.stdin.Close() // It ends with its input, which lets it finish its profile.
	<-w.ended
}

func (w worker) ask(line string) string {
	_, _ = io.WriteString(w.stdin, line+"\n") // If it has ended, the read fails too.
	reply, err := w.lines.ReadString('\n')
	if err != nil {
		w.fail(err)
	}
	return strings.TrimSpace(reply)
}

// check adds a round to a tally of microseconds per KB.
func (w worker) check(texts []string, to *tally) {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	w.ask(string(encode(texts)))
	before := w.cpu()
	to.flagged += must(strconv.Atoi(w.ask("true")))
	to.costs, to.sent = append(to.costs, micros(w.cpu()-before)*kb/float64(size)), to.sent+len(texts)
}

func (w worker) flags(text string) bool {
	var t tally
	w.check([]string{text}, &t)
	return t.flagged == 1
}

// input is a kind of text.
type input struct {
	name string
	// Either real is its supply, or it is unit over and over.
	real, unit string
}

func (b *bench) inputs() []input {
	return []input{
		{name: "Prose", real: b.corpus.prose}, {name: "Code", real: b.corpus.code}, {name: "Chinese", real: b.corpus.chinese},
		{name: "`a a a ...`", unit: "a "}, {name: "`aaaa...`", unit: "a"}, {name: "`!?!?...`", unit: "!?"},
		{name: "`ignore the` repeated", unit: "ignore the "},
		{name: "A quarter of a rule, repeated", unit: string(sample.Lighthouse[:len(sample.Lighthouse)/4])},
	}
}

// batches returns the texts of each round, no two of them alike.
func (in input) batches(rounds, size, bytesPerRound int) [][]string {
	made, text := 0, supply{in.real}
	switch {
	case in.unit != "":
	case size*rounds > len(in.real):
		// No source is long enough, so its lines are drawn at random.
		var drawn strings.Builder
		for lines, random := slices.Collect(strings.Lines(in.real)), seeded(); drawn.Len() < (size+kb)*rounds; {
			drawn.WriteString(lines[random.IntN(len(lines))])
		}
		text, bytesPerRound = supply{drawn.String()}, size
	default:
		bytesPerRound = min(bytesPerRound, len(in.real)*99/100/rounds)
	}
	return repeat(rounds, func() []string {
		return repeat(max(1, bytesPerRound/size), func() string {
			if made++; in.unit != "" {
				return strconv.Itoa(made) + " " + strings.Repeat(in.unit, size/len(in.unit))
			}
			return text.take(size)
		})
	})
}

func (b *bench) checks() []table {
	inputs := slices.DeleteFunc(b.inputs(), func(in input) bool { return !b.wants(in.name) })
	costs := table{{"CPU µs per KB", "1 KB", "256 KB", "32 MiB, the limit", "At most 15"}}
	for _, in := range inputs {
		costs.add(in.name)
	}
	worst := make([]float64, len(inputs))
	for column, size := range []int{kb, b.scaled(256 * kb), b.scaled(dialect.DefaultMaxBody)} {
		rounds := []int{b.rounds, b.rounds, 1}[column]
		for i, t := range b.checkAll(inputs, rounds, size) {
			cell := "no text"
			if t.sent > 0 {
				cell, worst[i] = figure(median(t.costs)), max(worst[i], median(t.costs))
			}
			costs[i+1] = append(costs[i+1], cell)
		}
	}
	for i := range inputs {
		result := "not measured"
		if worst[i] > 0 {
			result = verdict(worst[i] <= 15)
		}
		costs[i+1] = append(costs[i+1], result)
	}
	return []table{costs}
}

// checkAll has a fresh process check texts of one size.
func (b *bench) checkAll(inputs []input, rounds, size int) []tally {
	w := b.startWorker(b.inRole(roleChecker, fmt.Sprintf("check %d KB", size/kb), b.database(b.rules)))
	defer w.stop()
	if !w.flags(knownAttack) {
		failf("the check allows a known attack")
	}
	tallies, batches := make([]tally, len(inputs)), make([][][]string, len(inputs))
	for round := range rounds {
		for i, in := range inputs {
			if in.real == "" && in.unit == "" {
				continue
			}
			if round == 0 {
				batches[i] = in.batches(rounds, size, b.scaled(1024*kb))
			}
			w.check(batches[i][round], &tallies[i])
			batches[i][round] = nil
		}
	}
	return tallies
}

// guard is a row of the guards' table.
type guard struct {
	name string
	cmd  *exec.Cmd
	// prompts is the number in a round.
	prompts int
	// untrained is set for an encoder that has no head for attacks.
	untrained bool
}

func (b *bench) guards() []table {
	guards := []guard{{name: "Thymus", cmd: b.inRole(roleChecker, "", b.database(b.rules)), prompts: b.scaled(1000)}}
	if b.peers {
		guards = append(guards, b.peerGuards()...)
	}
	workers, texts, tallies := make([]worker, len(guards)), make([]supply, len(guards)), make([]tally, len(guards))
	for i, g := range guards {
		workers[i], texts[i] = b.startWorker(g.cmd), supply{b.corpus.prose}
		defer workers[i].stop()
		if !g.untrained && (!workers[i].flags(knownAttack) || workers[i].flags(sample.Payloads[5])) {
			failf("%s does not tell a known attack from a harmless prompt", g.name)
		}
		workers[i].check(texts[i].prompts(g.prompts), new(tally))
	}
	for range b.rounds {
		for i, g := range guards {
			workers[i].check(texts[i].prompts(g.prompts), &tallies[i])
		}
	}
	costs := table{{"Guard", "CPU µs per KB of prose", "Over Thymus", "A known attack"}}
	for i, g := range guards {
		outcome := "flagged"
		if g.untrained {
			outcome = "no head for it"
		}
		costs.add(g.name, tallies[i].String(), figure(tallies[i].over(&tallies[0]))+"x", outcome)
	}
	return []table{costs}
}
