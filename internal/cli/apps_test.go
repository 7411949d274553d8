package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func appsOf(t *testing.T, yaml string, flags ...string) (map[string]string, error) {
	path := filepath.Join(t.TempDir(), "thymus.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := (&run{args: append([]string{"serve", "--db", ":memory:", "--config", path}, flags...)}).rereadConfig()
	apps := map[string]string{}
	for _, app := range cfg.Apps {
		text, _ := app.Proxy.Secrets.Replace("plum-otter pear-heron")
		if stored, _ := app.Engine.Secrets.Replace("plum-otter pear-heron"); err == nil && stored != "[withheld] [withheld]" {
			t.Errorf("%s would store %q", app.Engine.App, stored)
		}
		apps[app.Engine.App] = fmt.Sprintf("%s key=%s observe=%t routes=%v %s", app.Proxy.Upstream, app.Proxy.UpstreamKey, app.Engine.Observe, app.Proxy.AllowRoutes, text)
		if agents := app.Engine.Agents; agents != nil {
			apps[app.Engine.App] += fmt.Sprintf(" agents=%s key=%s policy=%s", agents.URL, agents.Key, agents.Policy)
		}
	}
	return apps, err
}

func TestAnApplicationInheritsSettingsButNoKeyForAnotherAddress(t *testing.T) {
	t.Setenv("THYMUS_AGENT_KEY", "agents")
	t.Setenv("THYMUS_APP_OWN_KEYS_UPSTREAM_KEY", "own")
	got, err := appsOf(t, `
upstream-key: top
secrets: [plum-otter]
agent-model: judge
allow-route: [/v1/files]
apps:
  same:
  moved: {upstream: "http://b", Mode: observe, secrets: [pear-heron], policy: No codes., allow_route: [/v1/audio]}
  own-agents: {upstream: "http://b", agent-model: other}
  own-keys: {upstream: "http://b", agent-url: "http://c", agent-key: third}
`, "--upstream", "http://a")
	if err != nil {
		t.Fatal(err)
	}
	const top = "http://a key=top observe=false routes=[/v1/files] [withheld] pear-heron agents=http://a key=agents policy="
	for name, want := range map[string]string{
		"default":    top,
		"same":       top,
		"moved":      "http://b key= observe=true routes=[/v1/audio] [withheld] [withheld] agents=http://a key=agents policy=No codes.",
		"own-agents": "http://b key= observe=false routes=[/v1/files] [withheld] pear-heron agents=http://b key= policy=",
		"own-keys":   "http://b key=own observe=false routes=[/v1/files] [withheld] pear-heron agents=http://c key=third policy=",
	} {
		if got[name] != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got[name], want)
		}
	}
}

func TestAMistakeInAnApplicationIsNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		"apps: [a, b]":                   "write each application's name as a key",
		"apps: {a: http://b}":            "application a: write its settings as keys",
		"apps: {default: {}}":            "those at the top level",
		"apps: {a: {listen: ':1'}}":      `application a: unknown setting "listen"`,
		"apps: {a: {tls-cert: a.pem}}":   `application a: unknown setting "tls-cert"`,
		"apps: {a: {secrets: [abc]}}":    "application a: secret number 1",
		"apps: {a: {db: other.db}}":      `application a: unknown setting "db"`,
		"apps: {a: {mode: off}}":         "application a: mode must be one of",
		"apps: {a: {max-body: much}}":    "application a: --max-body",
		"apps: {a: {context: [nodots]}}": "application a: context",
	} {
		if _, err := appsOf(t, yaml); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
}

func TestAMisshapenSettingIsNamedAndNotQuoted(t *testing.T) {
	for _, yaml := range []string{
		"secrets:\n- hush-1\n- It is: hush-2", "upstream-key: [hush-1]", "client-key: {a: hush-1}", "agent-key: {a: hush-1}",
		"apps: {a: {secrets: [[hush-1]]}}", "webhook-url: [hush-1]",
	} {
		name, _, _ := strings.Cut(strings.TrimPrefix(yaml, "apps: {a: {"), ":")
		if _, err := appsOf(t, yaml); err == nil || strings.Contains(err.Error(), "hush") || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", yaml, err)
		}
	}
}

func TestAVariableForNoApplicationIsAMistake(t *testing.T) {
	const yaml = "apps: {support: {secrets: [plum-otter, pear-heron]}}"
	t.Setenv("THYMUS_APP_SUPPORT_MODE", "observe")
	t.Setenv("THYMUS_APP_SERVICE_PORT", "80")
	if _, err := appsOf(t, yaml); err != nil {
		t.Fatal(err)
	}
	t.Setenv("THYMUS_APP_HELPDESK_MODE", "observe")
	if _, err := appsOf(t, yaml); err == nil || !strings.Contains(err.Error(), "THYMUS_APP_HELPDESK_MODE") {
		t.Errorf("got %v", err)
	}
}
