package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/sample"
)

// timing is in milliseconds. If the command was cut off, they are lower bounds.
type timing struct {
	wall, cpu float64
	cutOff    bool
}

// timed runs a command that may exit with 1, as Thymus does when it finds something.
func (b *bench) timed(cmd *exec.Cmd) timing {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	began := time.Now()
	check(cmd.Start())
	timer := time.AfterFunc(b.patience, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	cutOff := !timer.Stop()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && !cutOff && (!ok || exit.ExitCode() != 1) {
		failf("%.200s: %w\n%s", cmd.String(), err, tail(stderr.String()))
	}
	return timing{millis(time.Since(began)), millis(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()), cutOff}
}

// installation is a database that has seen traffic. Everything in it grows with scale.
type installation struct {
	scale              int
	db, rule, decision string
	// packed lists a tenth of the rules.
	packed string
}

func (b *bench) install(scale int) installation {
	in := installation{scale: scale, db: b.database(b.rules * scale / 10)}
	signatures, _ := b.taught(in.db)
	in.rule, in.packed = signatures[len(signatures)/2], strings.Join(signatures[:max(1, len(signatures)/10)], ",")
	token := b.token(in.db, "report")
	s := b.startThymus(in.db, "")
	defer s.stop()
	for i := range b.scaled(200) * scale {
		caller := map[string]string{"X-Thymus-Caller": "user-" + strconv.Itoa(i%20)}
		for _, text := range []string{s.text.take(kb), knownAttack + strconv.Itoa(i)} {
			a := exchange(client, newRequest(http.MethodPost, s.url+chatAPI.path, caller, encode(withMessages(text)))).succeeded()
			in.decision = a.header.Get("X-Thymus-Decision")
		}
		if i%20 == 0 {
			report := object{"label": "attack", "source": "user", "text": s.text.take(kb), "caller": strconv.Itoa(i)}
			exchange(client, newRequest(http.MethodPost, s.adminURL+"/v1/feedback", token, encode(report))).succeeded()
		}
	}
	return in
}

// step is a row of the commands' table. They run in order, each once.
type step struct {
	name string
	args []string
}

func (b *bench) steps(in installation) []step {
	text, wrapper := supply{b.corpus.mixed}, b.corpus.wrappers(3)
	rows := func(usual int) string { return b.rowsFile(text.prompts(b.scaled(usual) * in.scale)) }
	var labelled []byte
	for i := range b.scaled(100) * in.scale {
		attack := sample.Archivist.Around(text.take(200))
		row := []object{{"label": "attack", "text": attack}, {"label": "benign", "text": text.take(kb)}}[i%2]
		labelled = append(append(labelled, encode(row)...), '\n')
	}
	var review struct{ ID string }
	check(json.NewDecoder(strings.NewReader(output(b.thymus(in.db, "review", "--json")))).Decode(&review))
	folder, cases := must(os.MkdirTemp(b.scratch, "")), b.file(".jsonl", labelled)
	return []step{
		{"check, 1 KB", []string{"check", "--", text.take(kb * in.scale)}},
		{"check, 1,000 rows", []string{"check", "--file", rows(1000)}},
		{"explain, 1 KB", []string{"explain", "--", text.take(kb*in.scale) + knownAttack}},
		{"explain DECISION", []string{"explain", in.decision}},
		{"rules", []string{"rules"}},
		{"rules show", []string{"rules", "show", in.rule}},
		{"rules log", []string{"rules", "log"}},
		{"rules diff, of all", []string{"rules", "diff", "0", "2"}},
		{"report", []string{"report"}},
		{"review", []string{"review"}},
		{"doctor", []string{"doctor", "--upstream", b.upstream.URL, "--listen", freeAddress(), "--admin-listen", freeAddress()}},
		{"token", []string{"token"}},
		{"simulate RULE", []string{"simulate", in.rule}},
		{"simulate, every rule", []string{"simulate"}},
		{"eval, 100 rows", []string{"eval", cases}},
		{"eval --frozen, 100 rows", []string{"eval", "--frozen", cases}},
		{"pack keygen", []string{"pack", "keygen", folder + "/k"}},
		{"pack export, 100 rules", []string{"pack", "export", "p", "--approve", in.packed, "--out", folder + "/p", "--key", folder + "/k.key"}},
		{"pack verify", []string{"pack", "verify", folder + "/p", "--pack-keys", folder + "/k.pub"}},
		{"pack import", []string{"pack", "import", folder + "/p", "--pack-keys", folder + "/k.pub", "--db", folder + "/other.db"}},
		{"backup", []string{"backup", folder + "/backup"}},
		{"restore", []string{"restore", folder + "/backup", "--db", folder + "/restored.db"}},
		{"rules add", []string{"rules", "add", "--phrase", "until the brass heron sings"}},
		{"rules stage", []string{"rules", "stage", in.rule, "watch"}},
		{"review answer", []string{"review", "answer", review.ID, "benign"}},
		{"learn, 20 attacks", []string{"learn", "--file", b.rowsFile(repeat(b.scaled(20)*in.scale, wrapper))}},
		{"learn, 20 benign", []string{"learn", "--label", "benign", "--file", rows(20)}},
		{"erase", []string{"erase", "--caller", "user-0"}},
		{"rules rollback, of all", []string{"rules", "rollback", "0"}},
	}
}

func (t timing) format(value float64) string {
	if t.cutOff {
		return fmt.Sprintf("**over %s**", figure(value))
	}
	return figure(value)
}

func (b *bench) commands() []table {
	usual, tenfold := b.install(1), b.install(10)
	costs := table{{"Command", "CPU ms", "At ten times", "Growth", "Wall ms", "At ten times"}}
	larger := b.steps(tenfold)
	for i, s := range b.steps(usual) {
		if !b.wants(s.name) {
			continue
		}
		one, ten := b.timed(b.thymus(usual.db, s.args...)), b.timed(b.thymus(tenfold.db, larger[i].args...))
		row := growthRow(s.name, one.cpu, ten.cpu)
		if row[1], row[2] = one.format(one.cpu), ten.format(ten.cpu); ten.cutOff {
			row[3] = "cut off"
		}
		costs.add(append(row, one.format(one.wall), ten.format(ten.wall))...)
	}
	return []table{costs}
}
