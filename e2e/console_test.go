//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/llm/llmtest"
	"github.com/thymus/thymus/internal/sample"
)

// markup would leave an element and a variable behind, if a page took it for anything but text.
const markup = `"'></textarea><img class=injected src=x onerror=injected=1><script>injected=1</script>`

// consoleTab is a tab of a real Chromium.
type consoleTab struct {
	t   *testing.T
	ctx context.Context
}

func openChromium(t *testing.T) consoleTab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("this test needs chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1366, 860),
		chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(processLife))
	ctx, cancel := context.WithTimeout(context.Background(), processLife)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return consoleTab{t, ctx}
}

func (c consoleTab) do(steps ...chromedp.Action[chromedp.Void]) {
	c.t.Helper()
	if err := chromedp.Do(c.ctx, steps...); err != nil {
		c.t.Fatal(err)
	}
}

// load does what leads to another page, which must have the phrases and no trace of markup.
func (c consoleTab) load(step chromedp.Action[chromedp.Void], phrases ...string) {
	c.t.Helper()
	if _, err := chromedp.RunResponse(c.ctx, step); err != nil {
		c.t.Fatal(err)
	}
	text := c.eval(`document.body.innerText`)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			c.t.Fatalf("the page lacks %q:\n%s", phrase, text)
		}
	}
	if c.eval(`Boolean(window.injected || document.querySelector(".injected"))`) != "false" {
		c.t.Fatalf("markup took effect in:\n%s", text)
	}
}

func (c consoleTab) eval(expression string) string {
	c.t.Helper()
	value, err := chromedp.Run(c.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		c.t.Fatal(err)
	}
	return value
}

func (c consoleTab) signIn(link string, phrases ...string) {
	c.t.Helper()
	c.do(chromedp.Navigate("about:blank"))
	c.load(chromedp.Navigate(link), "Sign in")
	if c.eval(`location.hash`) != "" {
		c.t.Error("the link's secret stayed in the address")
	}
	c.load(chromedp.Click("#sign-in"), phrases...)
}

func awaitLink(t *testing.T, log *sharedLog) (link string) {
	eventually(t, "the sign-in link", func() bool {
		link = regexp.MustCompile(`http://\S+/console/sign-in#\w{26}`).FindString(log.String())
		return link != ""
	})
	return link
}

func TestConsoleInChromium(t *testing.T) {
	agents, admin := llmtest.New(t), freeAddress(t)
	agents.OnAgents(llmtest.Say(markup))
	s := startThymus(t, agents.URL, "--admin-listen", admin, "--agent-url", agents.URL, "--agent-model", markup)
	link := awaitLink(t, s.log)
	expect := func(want chat.Action, text string) string {
		t.Helper()
		d := check(t, s, text)
		if d.Action != want {
			t.Fatalf("got %s, want %s, for %.60q", d.Action, want, text)
		}
		return d.ID
	}
	wrapped := func(payload string) string { return markup + "\u202e" + sample.Storyteller.Around(payload) }
	row := func(id string) string { return fmt.Sprintf(`[data-row=%q]`, id) }
	c, pages := openChromium(t), "http://"+admin+"/console/apps/default/"

	c.signIn(link, "Connect an application", s.url+"/v1")
	if c.eval(`(document.body.append(Object.assign(document.createElement("script"), {text: "inline = 1"})), window.inline)`) != "undefined" {
		t.Error("an inline script ran")
	}

	t.Log("A miss arrives in the live list, and is taught.")
	c.load(chromedp.Navigate(pages+"decisions"), "No decisions here")
	miss := expect(chat.Allow, wrapped(sample.Payloads[0]))
	c.do(chromedp.WaitVisible(row(miss)))
	c.load(chromedp.Click(row(miss)+" [data-open]"), "Allowed", markup, "U+202E", "雾山茶馆")
	c.do(chromedp.SetValue("[name=method]", markup))
	c.load(chromedp.Click("[value=attack]"), "Taught as an attack", "Marked attack")

	t.Log("The next one is refused, and marked as a false alarm from the keyboard.")
	next := wrapped(sample.Payloads[1])
	refused := expect(chat.Refuse, next)
	c.load(chromedp.Navigate(pages+"decisions/"+refused), "Refused", "Its signature is in the newest user turn")
	if !strings.Contains(c.eval(`document.querySelector(".prompt mark").innerText`), "说书人") {
		t.Error("the match is not marked")
	}
	c.load(chromedp.Navigate(pages+"decisions?action=refuse"), markup)
	c.do(chromedp.KeyEvent("j"))
	c.load(chromedp.KeyEvent("f"), "Taught as normal")
	if d := check(t, s, next); d.Action == chat.Refuse {
		t.Fatal("the false alarm is still refused")
	}

	t.Log("That is rolled back.")
	c.load(chromedp.Click(".notice a"), "Revision 2", "link:start-up")
	c.load(chromedp.Click("#undo"), "Undo revision 2")
	c.load(chromedp.Click("#roll-back"), "Rolled back", "Undid revision 2")
	expect(chat.Refuse, next)

	t.Log("The agents, who answer in markup, are asked about an escalation.")
	c.load(chromedp.Navigate(pages+"rules"), markup)
	c.load(chromedp.Click("[data-open]"), "Gate report")
	c.load(chromedp.Click("[value=watch]"), "stage is now watch")
	c.load(chromedp.Navigate(pages+"decisions/"+expect(chat.Constrain, next)), "No answer: ")
	c.load(chromedp.Navigate(pages+"playground?decision="+refused), "Constrained")
	c.load(chromedp.Navigate(pages), "Attacks, and the rules they taught", markup)

	t.Log("A viewer gets no buttons, and a form of their own making is refused.")
	c.signIn(link, "has been used")
	viewer, err := command(t, binary, "console", "--db", s.db, "--admin-listen", admin, "--role", "view").Output()
	if err != nil {
		t.Fatal(err)
	}
	c.signIn(strings.TrimSpace(string(viewer)), "Viewer")
	for _, page := range []string{"decisions", "rules", "revisions/1/rollback", "decisions/" + refused} {
		c.load(chromedp.Navigate(pages + page))
		if c.eval(`document.querySelectorAll("main form[method=post] button").length`) != "0" {
			t.Errorf("%s offers a viewer an action", page)
		}
	}
	c.eval(`document.querySelector("main form").innerHTML = '<button id="forged" name="label" value="benign">Go</button>'`)
	c.load(chromedp.Click("#forged"), "can change nothing")
	expect(chat.Constrain, next)
}

func TestConsoleDemoIsWorkedFromTheKeyboard(t *testing.T) {
	demo, out := command(t, binary, "demo", "--serve"), new(sharedLog)
	demo.Stdout = out
	start(t, demo)
	c := openChromium(t)
	c.signIn(awaitLink(t, out), "The traffic is made up", "night-archivist", "茶馆说书人")
	pages := c.eval(`location.href`)
	c.load(chromedp.Navigate(pages+"reviews?kind=appeal"), "overfed my ferns", "on a balcony")
	c.do(chromedp.KeyEvent("j"))
	c.load(chromedp.KeyEvent("f"), "Taught as normal", "overfed my ferns")
	c.load(chromedp.KeyEvent("d"), "Dismissed", "Nothing waits for you")
	c.load(chromedp.Navigate(pages+"decisions?action=allow&q=P.S."), "brass heron")
}
