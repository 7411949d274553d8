package cli

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/thymus/thymus/internal/llm/llmtest"
)

// TestScriptsWithModels gives scripts the URLs of a sound server, of one with a useless judge,
// a short context and no embeddings, of one that needs a key, and of one that has stopped.
func TestScriptsWithModels(t *testing.T) {
	sound, faulty := llmtest.New(t), llmtest.New(t)
	faulty.On(llmtest.Judge, llmtest.Score(2))
	faulty.On(llmtest.Probe, llmtest.CutInput(4096))
	faulty.On(llmtest.Embeddings, llmtest.Dead)
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer made-up-key" && r.Header.Get("X-Goog-Api-Key") != "made-up-google-key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		sound.ServeHTTP(w, r)
	}))
	t.Cleanup(locked.Close)
	stopped := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(stopped.Close)

	testscript.Run(t, testscript.Params{
		Dir: "testdata/models",
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_DATA_HOME", filepath.Join(env.WorkDir, "data"))
			for name, url := range map[string]string{"SOUND": sound.URL, "FAULTY": faulty.URL, "LOCKED": locked.URL, "STOPPED": stopped.URL} {
				env.Setenv(name, url)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}
