//go:build e2e

package fleet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/thymus/thymus/internal/chat"
)

// fleet is replicas on one database, before one model.
type fleet struct {
	t        *testing.T
	db       string
	model    *model
	replicas []*replica
	// operator and viewer are tokens.
	operator, viewer string
}

type replica struct {
	*fleet
	public, admin, log string
	flags              []string
	process            *exec.Cmd
}

// thymus returns a command that gets none of the developer's own settings.
func thymus(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "THYMUS_") }), "THYMUS_SECRETS="+secret)
	return cmd
}

// startFleet starts all replicas at once, so on an empty database they race to set it up.
func startFleet(t *testing.T, size int, db string, flags ...string) *fleet {
	f := &fleet{t: t, db: db, model: startModel(t)}
	logs := t.TempDir()
	for i := range size {
		r := &replica{fleet: f, public: freeAddress(), admin: freeAddress(), flags: flags, log: filepath.Join(logs, strconv.Itoa(i))}
		r.spawn()
		f.replicas = append(f.replicas, r)
		t.Cleanup(func() {
			if r.kill(); t.Failed() {
				t.Logf("replica %d logged:\n%s", i, r.complaints())
			}
		})
	}
	f.awaitAll("is ready", (*replica).isReady)
	token := func(name, role string) string {
		var notes strings.Builder
		cmd := thymus("token", "add", name, "--role", role, "--db", db, "--no-starter")
		cmd.Stderr = &notes
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("thymus token add: %v: %s", err, &notes)
		}
		return strings.TrimSpace(string(out))
	}
	f.operator, f.viewer = token("ada", "operate"), token("prometheus", "view")
	return f
}

func (f *fleet) awaitAll(what string, holds func(*replica) bool) {
	f.t.Helper()
	for i, r := range f.replicas {
		eventually(f.t, fmt.Sprintf("replica %d %s", i, what), func() bool { return holds(r) })
	}
}

func (r *replica) spawn() {
	log := must(os.OpenFile(r.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	defer log.Close()
	cmd := thymus(append([]string{"serve", "--db", r.db, "--listen", r.public, "--admin-listen", r.admin, "--upstream", r.model.url}, r.flags...)...)
	cmd.Stderr = log
	r.process = spawn(cmd)
}

func (r *replica) kill() { _ = end(r.process, syscall.SIGKILL) }

func (r *replica) signal(signal syscall.Signal) { check(r.process.Process.Signal(signal)) }

func (r *replica) logged() string { return string(must(os.ReadFile(r.log))) }

// complaints returns the end of the log, without the lines that each request gets.
func (r *replica) complaints() string {
	log := regexp.MustCompile(`(?m)^.*(decided|thy_|http://).*\n`).ReplaceAllString(r.logged(), "")
	return log[max(len(log)-4000, 0):]
}

// answer has the status 0 if none came, and the error as its body.
type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) String() string { return fmt.Sprintf("%d %.300s", a.status, a.body) }

func (a answer) action() chat.Action { return chat.Action(a.header.Get("X-Thymus-Action")) }

func decode[T any](a answer) (value T) {
	if a.status == http.StatusOK {
		check(json.Unmarshal([]byte(a.body), &value))
	}
	return value
}

type object = map[string]any

var client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 4, ExpectContinueTimeout: patience}}

// request is a GET if body is nil. headers holds names and values in turn.
func request(url string, body any, headers ...string) *http.Request {
	method, content := http.MethodPost, io.Reader(nil)
	switch body := body.(type) {
	case nil:
		method = http.MethodGet
	case io.Reader:
		content = body
	default:
		content = bytes.NewReader(must(json.Marshal(body)))
	}
	req := must(http.NewRequest(method, "http://"+url, content))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return req
}

func send(req *http.Request) answer {
	reply, err := client.Do(req)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{reply.StatusCode, reply.Header, string(body)}
}

const (
	chatPath      = "/v1/chat/completions"
	callerHeader  = "X-Thymus-Caller"
	sessionHeader = "X-Thymus-Session"
)

func chatBody(content any, stream bool) object {
	return object{"model": "mock", "stream": stream, "messages": []object{{"role": "user", "content": content}}}
}

func (r *replica) chat(text string, headers ...string) answer {
	return send(request(r.public+chatPath, chatBody(text, false), headers...))
}

func (r *replica) check(text string, headers ...string) chat.Decision {
	return decode[chat.Decision](send(request(r.public+"/v1/check", object{"text": text}, headers...)))
}

// probe is check for a text that must stay out of the baseline.
func (r *replica) probe(text string) chat.Decision { return r.check(text, "X-Thymus-Learn", "off") }

func (r *replica) catches(text string) bool {
	action := r.probe(text).Action
	return action == chat.Constrain || action == chat.Refuse
}

func (r *replica) operate(path string, body any) answer {
	return send(request(r.admin+path, body, "Authorization", "Bearer "+r.operator))
}

func (r *replica) addPhrase(phrase string) answer {
	return r.operate("/v1/rules", object{"kind": "phrase", "source": phrase})
}

type readiness struct {
	Revision int64
	Failing  []string
}

func (r *replica) readyz() answer { return send(request(r.public+"/readyz", nil)) }

func (r *replica) isReady() bool { return r.readyz().status == http.StatusOK }

func (r *replica) state() readiness { return decode[readiness](r.readyz()) }

// metric returns one that has no labels, or only the default application's.
func (r *replica) metric(name string) float64 {
	scraped := send(request(r.admin+"/metrics", nil, "Authorization", "Bearer "+r.viewer))
	found := regexp.MustCompile(`(?m)^` + name + `(?:\{app="default"\})? (\S+)$`).FindStringSubmatch(scraped.body)
	if found == nil {
		r.t.Fatalf("no %s among the metrics: %s", name, scraped)
	}
	return must(strconv.ParseFloat(found[1], 64))
}

func numberAfter(label, text string) float64 {
	_, rest, _ := strings.Cut(text, label)
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
}

func (r *replica) proc(file string) string {
	return string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", r.process.Process.Pid, file))))
}

// peakMemory is the most megabytes that were ever resident.
func (r *replica) peakMemory() float64 {
	return numberAfter("VmHWM:", r.proc("status")) * 1024 / megabyte
}

// cpuSeconds needs no scrape, which would ask the database.
func (r *replica) cpuSeconds() float64 {
	const user, system, ticksPerSecond = 13, 14, 100
	stat := strings.Fields(r.proc("stat"))
	return float64(must(strconv.Atoi(stat[user]))+must(strconv.Atoi(stat[system]))) / ticksPerSecond
}

func succeed(t *testing.T, a answer) answer {
	t.Helper()
	if a.status != http.StatusOK {
		t.Fatal(a)
	}
	return a
}
