package main

import (
	"fmt"
	"io"
	"slices"
	"time"
)

// workload is a row of the proxies' table.
type workload struct {
	name string
	// history is the number of earlier turns of 1 KB, and size that of the new turn.
	history, size int
	// requests and peerRequests are the numbers in a round. The peers are slower.
	requests, peerRequests int
	// maxRounds is as many as the text lasts for.
	maxRounds int
}

var (
	small     = workload{"1 KB", 0, kb, 4000, 96, 9}
	chat      = workload{"16 KB chat, 1 KB new", 15, kb, 2000, 64, 9}
	workloads = []workload{small, {"16 KB", 0, 16 * kb, 400, 64, 5}, {"256 KB", 0, 256 * kb, 32, 32, 3}, chat}
)

// calls returns a source of requests that take turns among 32 conversations.
func (w workload) calls(text *supply) func() call {
	histories := repeat(connections, func() (turns []any) {
		for i := range w.history {
			role := []string{"assistant", "user"}[i%2]
			if i == 0 {
				role = "system"
			}
			turns = append(turns, message(role, text.take(kb)))
		}
		return turns
	})
	sent := 0
	return func() call {
		sent++
		messages := append(slices.Clip(histories[sent%connections]), message("user", text.take(w.size)))
		return chatAPI.call(object{"model": model, "messages": messages})
	}
}

// tally is one server's result for a workload.
type tally struct {
	costs         []float64
	sent, flagged int
}

func (t *tally) String() string {
	if t.flagged*200 < t.sent {
		return figure(median(t.costs))
	}
	return fmt.Sprintf("%s (%.0f%% flagged)", figure(median(t.costs)), 100*float64(t.flagged)/float64(t.sent))
}

// over is the median of the rounds' ratios, which drifts less than either cost.
func (t *tally) over(other *tally) float64 {
	ratios := slices.Clone(t.costs)
	for i := range ratios {
		ratios[i] /= other.costs[i]
	}
	return median(ratios)
}

func (b *bench) proxies() []table {
	costs := table{{"CPU µs per request", "Bare proxy", "Thymus"}}
	var peers []*server
	if b.peers {
		for _, start := range []func() *server{b.startPortkey, b.startLiteLLM} {
			peer := start()
			defer peer.stop()
			peers, costs[0] = append(peers, peer), append(costs[0], peer.name)
		}
	}
	costs[0] = append(costs[0], "Thymus / bare")
	targets := newTargets()
	for _, w := range workloads {
		if !b.wants(w.name) {
			continue
		}
		tallies := b.compare(w, peers)
		row, ours := []string{w.name}, tallies[1]
		for _, t := range tallies {
			row = append(row, t.String())
		}
		costs.add(append(row, figure(ours.over(tallies[0]))+"x")...)
		if limit, ok := map[workload]float64{small: 2, chat: 3}[w]; ok {
			targets.atMost("Thymus / bare proxy, "+w.name, limit, ours.over(tallies[0]), "x")
		}
		if w == small && b.peers {
			targets.atLeast("Portkey / Thymus, 1 KB", 10, tallies[2].over(ours), "x")
			targets.atLeast("LiteLLM / Thymus, 1 KB", 50, tallies[3].over(ours), "x")
		}
	}
	return []table{costs, targets}
}

// settle is long enough for what Thymus stores each second, which is part of a request's cost.
const settle = 1100 * time.Millisecond

// compare returns the tallies of the bare proxy, Thymus and the peers, in that order. The
// first two are started afresh, and so can be given the same text as in another row.
func (b *bench) compare(w workload, peers []*server) []*tally {
	bare := b.startBare()
	defer bare.stop()
	ours := b.startThymus(b.database(b.rules), "proxy "+w.name)
	defer ours.stop()
	servers := append([]*server{bare, ours}, peers...)
	tallies, next, requests := make([]*tally, len(servers)), make([]func() call, len(servers)), make([]int, len(servers))
	for i, s := range servers {
		if tallies[i], next[i], requests[i] = new(tally), w.calls(&s.text), b.scaled(w.requests); i > 1 {
			requests[i] = w.peerRequests
		}
		s.verifyGuard(chatAPI)
		s.load(repeat(max(requests[i]/4, min(w.history, 1)*connections), next[i]))
	}
	must(io.WriteString(ours.stdin, "start the profile\n"))
	for range min(b.rounds, w.maxRounds) {
		for i, s := range servers {
			calls := repeat(requests[i], next[i])
			before := s.cpu()
			tallies[i].flagged += s.load(calls)
			tallies[i].sent += len(calls)
			if s == ours {
				time.Sleep(settle / time.Duration(b.shrink))
			}
			tallies[i].costs = append(tallies[i].costs, micros(s.cpu()-before)/float64(len(calls)))
		}
	}
	return tallies
}
