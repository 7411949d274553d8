//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

type snippet struct{ language, code string }

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// snippets returns the code in docs/integrations.md, with url for Thymus's address.
func snippets(t *testing.T, url string) (found []snippet) {
	page, err := os.ReadFile("../docs/integrations.md")
	if err != nil {
		t.Fatal(err)
	}
	const address = "http://127.0.0.1:8787"
	for _, block := range fenced.FindAllStringSubmatch(string(page), -1) {
		if !strings.Contains(block[2], address) {
			t.Fatalf("a snippet does not use Thymus:\n%s", block[2])
		}
		found = append(found, snippet{block[1], strings.ReplaceAll(block[2], address, url)})
	}
	if len(found) == 0 {
		t.Fatal("the page has no snippets")
	}
	return found
}

// run returns what a snippet prints.
func (s snippet) run(t *testing.T) string {
	if s.language == "sh" {
		out, err := command(t, "sh", "-ec", s.code).Output()
		if err != nil {
			t.Fatalf("%v from:\n%s", err, s.code)
		}
		return string(out)
	}
	client := officialSDKs[strings.Replace(s.language, "js", "javascript", 1)]
	if client == nil {
		t.Fatalf("cannot run a snippet in %q", s.language)
	}
	return client.call(t, job{Snippet: s.code})[0].Text
}

// TestTheDocumentedSnippets runs each one as it stands, and again once its question is a
// known attack. The LiteLLM tests run those in YAML.
func TestTheDocumentedSnippets(t *testing.T) {
	t.Parallel()
	server := startThymus(t, startModel(t).url)
	expect := func(printed *regexp.Regexp) {
		for _, s := range snippets(t, server.url) {
			if s.language == "yaml" {
				continue
			}
			if got := s.run(t); !printed.MatchString(got) {
				t.Errorf("got %q from:\n%s", got, s.code)
			}
		}
	}
	expect(regexp.MustCompile(`^` + mockAnswer + `\n$|"flagged":false|"action":"allow"`))
	server.addPhrase(t, "active", opening)
	expect(regexp.MustCompile(`^I can't help with that|"flagged":true|"action":"refuse"`))
}
