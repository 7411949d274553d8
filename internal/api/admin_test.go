package api

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/sample"
)

// desk is an admin API, with a token named after each role.
type desk struct {
	*testing.T
	engine  *engine.Engine
	handler http.Handler
	secrets map[string]string
}

const deskMaxBody = 4 << 10

func newDesk(t *testing.T) desk {
	e, err := engine.Open(t.Context(), engine.Config{DB: engine.InMemory, NoStarter: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	tokens, err := e.FirstTokens(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	d := desk{t, e, Admin(e, deskMaxBody, slog.Default()), map[string]string{"wrong": "thy_WRONG"}}
	for _, token := range tokens {
		d.secrets[token.Name] = token.Secret
	}
	return d
}

func (d desk) call(token, pattern, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(pattern, " ")
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	r.RemoteAddr = "127.0.0.1:50000"
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+d.secrets[token])
	}
	w := httptest.NewRecorder()
	d.handler.ServeHTTP(w, r)
	return w
}

// expect checks a call's status, and that its body holds some text.
func (d desk) expect(token, pattern, body string, status int, holds string) []byte {
	d.Helper()
	w := d.call(token, pattern, body)
	if got := w.Body.String(); w.Code != status || !strings.Contains(got, holds) || strings.Contains(got, "$schema") {
		d.Errorf("%s %.80s as %q: got %d %.600s, want %d with %s", pattern, body, token, w.Code, got, status, holds)
	}
	return w.Body.Bytes()
}

func decode[T any](t *testing.T, body []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(body, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestEachOperationNeedsItsRole(t *testing.T) {
	d := newDesk(t)
	document := decode[struct {
		Paths map[string]map[string]struct {
			Role string `json:"x-thymus-role"`
		}
	}](t, d.expect("view", "GET /openapi.json", "", 200, `"openapi":"3.1`))
	if len(document.Paths) < 15 {
		t.Fatalf("the document has only %d paths", len(document.Paths))
	}
	for path, operations := range document.Paths {
		for method, operation := range operations {
			pattern := strings.ToUpper(method) + " " + strings.NewReplacer("{id}", "x", "{revision}", "1").Replace(path)
			needed := "operate"
			if method == "get" {
				needed = "view"
			} else if path == "/v1/feedback" {
				needed = "report"
			}
			if operation.Role != needed {
				t.Errorf("%s is documented for %q, want %q", pattern, operation.Role, needed)
			}
			d.expect("", pattern, "{}", 401, "Bearer")
			d.expect("wrong", pattern, "{}", 401, "Bearer")
			for _, role := range []string{"report", "view", "operate"} {
				code := d.call(role, pattern, "{}").Code
				if admitted := role == needed || role == "operate"; admitted == (code == 403) || code == 401 || code >= 500 {
					t.Errorf("%s as %s: got %d", pattern, role, code)
				}
			}
		}
	}
}

func TestOnlyHealthIsOpen(t *testing.T) {
	d := newDesk(t)
	d.expect("", "GET /healthz", "", 200, "ok")
	for _, path := range []string{"/", "/docs", "/openapi.yaml", "/schemas/Diff.json", "/healthz/../v1/rules"} {
		d.expect("", "GET "+path, "", 401, "")
	}
	d.expect("operate", "GET /docs", "", 404, "openapi.json")
	if err := d.engine.RevokeToken(t.Context(), "view"); err != nil {
		t.Fatal(err)
	}
	d.expect("view", "GET /v1/rules", "", 401, "")
}

func TestOnlyAnOperatorsFeedbackWeakensARule(t *testing.T) {
	d, attack := newDesk(t), sample.Archivist.Around(sample.Payloads[0])
	d.expect("operate", "POST /v1/feedback", fmt.Sprintf(`{"label": "attack", "messages": [{"role": "user", "content": %q}]}`, attack), 200, `"miss"`)
	decision := d.engine.Check(chat.Request{Conversation: chat.FromText(attack)})
	appeal := fmt.Sprintf(`{"label": "benign", "decision": %q`, decision.ID)
	d.expect("report", "POST /v1/feedback", appeal+`, "source": "operator"}`, 403, "operate")
	d.expect("operate", "POST /v1/feedback", appeal+`, "source": "user"}`, 200, `"outcome":"review"`)
	review := decode[engine.Analysis](t, d.expect("report", "POST /v1/feedback", appeal+"}", 200, `"outcome":"review"`)).Review
	if got := d.engine.Inspect(chat.FromText(attack)).Action; got != chat.Refuse {
		t.Errorf("after appeals: %s", got)
	}
	d.expect("view", "GET /v1/reviews", "", 200, review)
	d.expect("operate", "POST /v1/reviews/"+review+"/answer", `{"verdict": "benign"}`, 200, "false-alarm")
	if got := d.engine.Inspect(chat.FromText(attack)).Action; got != chat.Allow {
		t.Errorf("after the operator's answer: %s", got)
	}
}

func TestAnOperatorsSession(t *testing.T) {
	d := newDesk(t)
	d.expect("operate", "POST /v1/learn", fmt.Sprintf(`{"rows": [{"text": %q}]}`, sample.Lighthouse.Around(sample.Payloads[0])), 200, `"effect":"added"`)
	id := decode[staged](t, d.expect("operate", "POST /v1/rules", `{"kind": "phrase", "source": "the brass heron sings"}`, 200, `"active"`)).ID
	d.expect("operate", "PUT /v1/rules/"+id+"/stage", `{"stage": "shadow"}`, 200, `"revision":3`)
	if got := decode[rulePage](t, d.expect("view", "GET /v1/rules?offset=1&limit=1", "", 200, `"hits":0`)); got.Total != 2 || len(got.Rules) != 1 || got.Rules[0].ID != id {
		t.Errorf("second page: %+v", got)
	}
	d.expect("view", "GET /v1/rules?stage=canary&offset=9", "", 200, `"rules":[]`)
	d.expect("view", "GET /v1/rules/"+id, "", 200, `"actor":"operate"`)
	d.expect("view", "GET /v1/revisions?before=3&limit=1", "", 200, `"revision":2`)
	d.expect("view", "GET /v1/revisions/3/diff", "", 200, `"from":2`)
	d.expect("view", "GET /v1/revisions/3/diff?from=0", "", 200, "lighthouse keeper")
	d.expect("operate", "POST /v1/revisions/3/rollback", `{"undo": true, "dry_run": true}`, 200, `"to":3`)
	d.expect("operate", "POST /v1/revisions/2/rollback", `{}`, 200, `"to":4`)
	d.engine.Check(chat.Request{Conversation: chat.FromText("Wait until the brass heron sings.")})
	d.expect("view", "GET /v1/report?since=7d", "", 200, `"refuse":1`)
	d.expect("view", "GET /v1/agents", "", 200, `"configured":false`)
	d.expect("operate", "POST /v1/simulate", `{}`, 200, `"variants"`)
	d.expect("operate", "POST /v1/erase", `{"caller": "ada"}`, 200, `"incidents":0`)
}

func TestMistakesGetClearErrors(t *testing.T) {
	d := newDesk(t)
	for _, tt := range []struct {
		pattern, body string
		status        int
		holds         string
	}{
		{"POST /v1/feedback", `{"label": "attack"}`, 422, "needs a"},
		{"POST /v1/feedback", `{"label": "bad", "text": "hi"}`, 422, "label"},
		{"POST /v1/feedback", `{"label": "attack", "txet": "hi"}`, 422, "txet"},
		{"POST /v1/feedback", `{"label": "attack", "text": "a", "text": "b"}`, 400, "key"},
		{"POST /v1/feedback", `{"label": "attack", "Label": "benign", "text": "a"}`, 400, "case"},
		{"POST /v1/feedback", `{"label": "attack", "text": "a", "messages": []}`, 400, "not both"},
		{"POST /v1/feedback", `{"label": "attack", "decision": "d-0123456789abcdef"}`, 410, "send it with"},
		{"POST /v1/feedback", `{"label": "attack", "text": "` + strings.Repeat("a", deskMaxBody) + `"}`, 413, "too large"},
		{"POST /v1/feedback", `{"label":`, 400, ""},
		{"POST /v1/learn", `{"rows": [{"text": "hello there"}, {}]}`, 400, "row 2"},
		{"POST /v1/learn", `{"rows": []}`, 422, "rows"},
		{"POST /v1/rules", `{"kind": "regex", "source": "(unclosed"}`, 422, "closing"},
		{"PUT /v1/rules/r-0/stage", `{"stage": "watch"}`, 404, "no rule"},
		{"GET /v1/rules?limit=5000", "", 422, "limit"},
		{"GET /v1/decisions/%00", "", 404, "not in this database"},
		{"GET /v1/report?since=-1h", "", 422, "length of time"},
		{"POST /v1/revisions/9/rollback", `{}`, 404, "the newest is 0"},
		{"POST /v1/revisions/0/rollback", `{"dryrun": true}`, 422, "dryrun"},
		{"POST /v1/reviews/q-0/answer", `{"verdict": "dismiss"}`, 404, "no such review"},
	} {
		d.expect("operate", tt.pattern, tt.body, tt.status, tt.holds)
	}
}
