//go:build e2e

package fleet

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// holdStream returns once the model has the request. Its answer comes after the model's release.
func (r *replica) holdStream() <-chan answer {
	answered, before := make(chan answer, 1), r.model.streams.Load()
	go func() { answered <- send(request(r.public+chatPath, chatBody("Well?", true), streamHeader, held)) }()
	eventually(r.t, "the stream is open", func() bool { return r.model.streams.Load() > before })
	return answered
}

func expectWhole(t *testing.T, stream answer) {
	t.Helper()
	if !strings.Contains(stream.body, modelAnswer) || !strings.HasSuffix(stream.body, "data: [DONE]\n\n") {
		t.Errorf("the stream was broken off: %s", stream)
	}
}

func TestSIGHUPKeepsTheLastGoodSettings(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "thymus.yaml")
	save := func(settings string) { check(os.WriteFile(config, []byte(settings), 0o600)) }
	save("refusal: The first no.")
	f := startFleet(t, 1, emptyPostgres(t), "--no-starter", "--config", config, "--redis", startValkey(t).url())
	defer f.startLoad(20).finish(t)
	r := f.replicas[0]
	stream := r.holdStream()
	for _, step := range []struct {
		settings, refusal string
		failed            float64
	}{
		{"refusal: The second no.", "The second no.", 0},
		{"refusal: [The broken no.", "The second no.", 1},
		{"refusal: The third no.", "The third no.", 0},
		{"refusal: The misspelt no.\nmode: obsreve", "The third no.", 1},
	} {
		save(step.settings)
		r.signal(syscall.SIGHUP)
		eventually(t, "it has read "+step.settings, func() bool {
			return r.metric("thymus_reload_failed") == step.failed && strings.Contains(r.chat(known).body, step.refusal)
		})
	}
	f.model.release()
	expectWhole(t, <-stream)
	f.spread(relative, r.leak)
}

func TestSIGTERMLetsAStreamFinish(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 1, emptyPostgres(t), "--no-starter", "--drain-delay", "5s")
	r := f.replicas[0]
	f.startLoad(1).stop()
	stream := r.holdStream()
	r.signal(syscall.SIGTERM)
	eventually(t, "it is not ready", func() bool { return r.readyz().status == http.StatusServiceUnavailable })
	last := succeed(t, r.chat(known)).header.Get("X-Thymus-Decision")
	eventually(t, "it takes no connection", func() bool { return r.readyz().status == 0 })
	f.model.release()
	expectWhole(t, <-stream)
	if err := r.process.Wait(); err != nil {
		t.Error(err)
	}
	if !ask[bool](f.db, `SELECT EXISTS (SELECT 1 FROM decisions WHERE id = $1)`, last) {
		t.Error("its last decision was not stored")
	}
}

func TestSIGTERMEndsAReplicaWhoseDatabaseHangs(t *testing.T) {
	t.Parallel()
	p := ownPostgres(t)
	f := startFleet(t, 1, p.url("postgres"), "--no-starter")
	f.startLoad(1).stop()
	r := f.replicas[0]
	p.signal(syscall.SIGSTOP)
	r.leak()
	r.signal(syscall.SIGTERM)
	ended := make(chan error, 1)
	go func() { ended <- r.process.Wait() }()
	eventually(t, "it has ended", func() bool { return len(ended) == 1 })
	if err := <-ended; err != nil || !strings.Contains(r.logged(), "could not store") {
		t.Errorf("it should say what was lost, and end well: %v", err)
	}
}

func TestAReplicaGuardsWhileANewerReleaseMigrates(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 1, emptyPostgres(t), "--no-starter")
	r, traffic := f.replicas[0], f.startLoad(10)
	execute(f.db, `ALTER TABLE trail RENAME COLUMN epoch TO era; INSERT INTO thymus_migrations (version_id, is_applied) VALUES (999, true)`)
	eventually(t, "it is ready, and says that it cannot follow", func() bool { return slices.Contains(r.state().Failing, "follow the policy") })
	traffic.finish(t)
	r.kill()
	r.spawn()
	if r.process.Wait() == nil || !strings.Contains(r.logged(), "upgrade Thymus") {
		t.Error("it should refuse to start again")
	}
}
