package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

const upstreamKey = "up/stream+key-0123456789"

func credentialsIn(got received) (found []string) {
	for _, name := range []string{bearerHeader, anthropicHeader, azureHeader, googleHeader} {
		for _, value := range got.header[name] {
			found = append(found, name+": "+value)
		}
	}
	if _, query, _ := strings.Cut(got.target, "?"); strings.Contains(query, "ey=") {
		found = append(found, query)
	}
	return found
}

func TestCredentialsPassOrAreReplaced(t *testing.T) {
	for _, tt := range []struct{ route, used, want string }{
		{"POST /v1/chat/completions", anthropicHeader, bearerHeader},
		{"POST /v1/messages", bearerHeader, anthropicHeader},
		{"POST /v1beta/models/m:generateContent?alt=sse&%6Bey=mine", bearerHeader, googleHeader},
		{"POST /api/chat", azureHeader, bearerHeader},
		{"POST /openai/deployments/m/chat/completions", bearerHeader, azureHeader},
		{"POST /openai/responses?api-version=1", bearerHeader, azureHeader},
		{"POST /openai/v1/responses", azureHeader, azureHeader},
		{"POST /openai/v1/responses", bearerHeader, bearerHeader},
		{"GET /v1/models", bearerHeader, bearerHeader},
		{"GET /v1/models", anthropicHeader, anthropicHeader},
		{"GET /v1/models?key=mine", "X-Other", googleHeader},
	} {
		body := hello
		if strings.HasPrefix(tt.route, "GET") {
			body = ""
		}
		r := newRig(t, Config{}, answers(200, "{}"))
		r.do(tt.route, body, tt.used, "mine")
		equal(t, "the client's own key", r.received.all()[0].header.Get(tt.used), "mine")

		r = newRig(t, Config{UpstreamKey: upstreamKey + "\n"}, answers(200, "{}"))
		r.do(tt.route, body, tt.used, "mine")
		want := tt.want + ": " + upstreamKey
		if tt.want == bearerHeader {
			want = tt.want + ": Bearer " + upstreamKey
		}
		equalLists(t, tt.route, credentialsIn(r.received.all()[0]), want)
	}
}

func TestAnUpstreamCannotEchoItsKey(t *testing.T) {
	echo := `{"error":"bad key ` + upstreamKey + `, or up\/stream+key-0123456789"}`
	for name, upstream := range map[string]http.HandlerFunc{
		"error":      answers(401, echo, "Www-Authenticate", upstreamKey),
		"compressed": answers(401, gzipped(echo), "Content-Encoding", "gzip"),
		"mid-stream": answers(200, "data: "+echo+"\n\n", "Content-Type", sse),
	} {
		r := newRig(t, Config{UpstreamKey: upstreamKey}, upstream)
		a, body := r.chat(hello)
		contains(t, name, body, "bad key ****")
		equal(t, name+" shows the key", strings.Contains(fmt.Sprint(a.header, body, r.log.all()), "0123456789"), false)
	}
}

func TestAKeyIsMaskedWhereverItIsCut(t *testing.T) {
	const text = "uup/" + upstreamKey + upstreamKey + " up/s"
	for cut := range len(text) {
		masked, _ := maskKey(&http.Response{}, io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:])), upstreamKey)
		if err := iotest.TestReader(masked, []byte("uup/"+strings.Repeat("*", 2*len(upstreamKey))+" up/s")); err != nil {
			t.Fatal(cut, err)
		}
	}
}
