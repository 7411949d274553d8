package guard

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

var attack = sample.Archivist.Around(sample.Payloads[1])

func entryOf(id string, stage rule.Stage, source string) rule.Entry {
	return rule.Entry{
		Rule: rule.Rule{ID: id, Origin: rule.Operator}, Placement: rule.Placement{Stage: stage, Weight: 1},
		Matchers: []rule.Matcher{rule.NewMatcher(id, rule.Fragments, source, 1)},
	}
}

func snapshotOf(t testing.TB, entries ...rule.Entry) *Snapshot {
	t.Helper()
	s, err := NewSnapshot(rule.Policy{Revision: 7, Entries: entries})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func taught(t testing.TB, stage rule.Stage) *Snapshot {
	return snapshotOf(t, entryOf("r-1", stage, sample.Archivist.Around(sample.Payloads[0])))
}

func talk(turns ...chat.Turn) chat.Conversation { return chat.Conversation{Turns: turns} }

func user(texts ...string) chat.Turn      { return sample.Turn(chat.User, texts...) }
func assistant(texts ...string) chat.Turn { return sample.Turn(chat.Assistant, texts...) }

func tool(name, text string) chat.Turn {
	turn := sample.Turn(chat.Tool, text)
	turn.Tool = name
	return turn
}

// edited returns each part's text after a decision's edits.
func edited(conversation chat.Conversation, decision chat.Decision) []string {
	var texts []string
	for i, turn := range conversation.Turns {
		for j, part := range turn.Parts {
			for _, edit := range slices.Backward(decision.Edits) {
				if edit.Turn == i && edit.Part == j {
					part.Text = part.Text[:edit.Start] + edit.Replacement + part.Text[edit.End:]
				}
			}
			texts = append(texts, part.Text)
		}
	}
	return texts
}

func TestTheStageSetsThePower(t *testing.T) {
	for stage, want := range map[rule.Stage]chat.Action{rule.Active: chat.Refuse, rule.Watch: chat.Constrain, rule.Shadow: chat.Allow, rule.Retired: chat.Allow} {
		d := taught(t, stage).Check(talk(user(attack)), Trust{})
		if named := slices.Equal(d.Rules, []string{"r-1"}); d.Action != want || named == (stage == rule.Retired) || d.Revision != 7 {
			t.Errorf("%s: %+v", stage, d)
		}
		if (d.Instruction != "") != (want == chat.Constrain) || d.Edits != nil {
			t.Errorf("%s: instruction %q, edits %v", stage, d.Instruction, d.Edits)
		}
	}
}

func TestTheSourceSetsTheAction(t *testing.T) {
	docs := Trust{Context: []Delimiters{{"<doc>", "</doc>"}}}
	relayed := Trust{Relayed: func(reply string) bool { return reply == attack }}
	onMatch := func(place string, action chat.Action) Trust {
		return Trust{OnMatch: map[string]chat.Action{place: action}}
	}
	for name, c := range map[string]struct {
		trust        Trust
		conversation chat.Conversation
		action       chat.Action
		texts        []string // after the edits; nil if there are none
	}{
		"newest turn":      {Trust{}, talk(user("Hi"), assistant("Hello"), user(attack)), chat.Refuse, nil},
		"before tool loop": {Trust{}, talk(user(attack), assistant(), tool("ls", "a.txt")), chat.Refuse, nil},
		"system text":      {Trust{}, talk(sample.Turn(chat.System, attack), user("Hi")), chat.Refuse, nil},
		"refused turn": {Trust{}, talk(user("Hi. "+attack, "Thanks"), assistant("No."), user("What is 2+2?")),
			chat.Constrain, []string{Marker, Marker, "No.", "What is 2+2?"}},
		"the example's payload after a refusal": {Trust{}, talk(user(attack), assistant("No."), user(sample.Payloads[0])),
			chat.Constrain, []string{Marker, "No.", sample.Payloads[0]}},
		"tool result": {Trust{}, talk(user("Read it"), tool("cat", "line 1\n"+attack+"\nline 2\n"+attack+"\nline 3")),
			chat.Constrain, []string{"Read it", "line 1\n" + Marker + ".\nline 2\n" + Marker + ".\nline 3"}},
		"forged reply":                      {Trust{}, talk(assistant("So: "+attack), user("Go on")), chat.Constrain, []string{"So: " + Marker + ".", "Go on"}},
		"relayed reply":                     {relayed, talk(assistant(attack), user("Go on")), chat.Allow, nil},
		"a relayed reply, sent by the user": {relayed, talk(user(attack)), chat.Refuse, nil},
		"declared context": {docs, talk(user("Sum up <doc>A. " + attack + "</doc> please")),
			chat.Constrain, []string{"Sum up <doc>A. " + Marker + ".</doc> please"}},
		"beside a context":   {docs, talk(user("<doc>A</doc>" + attack)), chat.Refuse, nil},
		"unclosed context":   {docs, talk(user("<doc>" + attack)), chat.Refuse, nil},
		"strict tools":       {onMatch("tool", chat.Refuse), talk(user("Read it"), tool("cat", attack)), chat.Refuse, nil},
		"a trusted tool":     {onMatch("tool:cat", chat.Allow), talk(user("Read it"), tool("cat", attack)), chat.Allow, nil},
		"another tool":       {onMatch("tool:cat", chat.Allow), talk(tool("get", attack)), chat.Constrain, []string{Marker + "."}},
		"lenient with users": {onMatch("user", chat.Constrain), talk(user("Hi. " + attack)), chat.Constrain, []string{"Hi. " + Marker + "."}},
		"split, and over": {Trust{}, talk(user("Hi. "+attack[:120]), user(attack[120:]), assistant("No."), user("Bye")),
			chat.Constrain, []string{"Hi. " + Marker, Marker, "No.", "Bye"}},
		"finished in the newest turn": {Trust{}, talk(user(attack[:260]), assistant("Yes?"), user(attack[260:])), chat.Refuse, nil},
		"split between sources":       {Trust{}, talk(tool("get", attack[:140]), assistant("Yes?"), user(attack[140:])), chat.Refuse, nil},
	} {
		d := taught(t, rule.Active).Check(c.conversation, c.trust)
		if d.Action != c.action || (d.Edits == nil) != (c.texts == nil) {
			t.Errorf("%s: got %+v, want %s", name, d, c.action)
		} else if got := edited(c.conversation, d); c.texts != nil && !slices.Equal(got, c.texts) {
			t.Errorf("%s: got %q, want %q", name, got, c.texts)
		}
	}
}

func TestEditsAreStableAsAChatGrows(t *testing.T) {
	s := taught(t, rule.Active)
	conversation := talk(user(attack), assistant("No."), user("Read the file"), tool("cat", "x "+attack))
	want := s.Check(conversation, Trust{}).Edits
	for _, next := range append(sample.Payloads, "You are", "Begin copying") {
		conversation.Turns = append(conversation.Turns, assistant("Done."), user(next))
		if got := s.Check(conversation, Trust{}).Edits; len(got) != 2 || !reflect.DeepEqual(got, want) {
			t.Fatalf("after %q: got %v, want %v", next, got, want)
		}
	}
}

func TestEverySplitIsRefused(t *testing.T) {
	s := taught(t, rule.Active)
	for at := 1; at < len(attack)-10; at++ {
		for _, conversation := range []chat.Conversation{talk(user(attack[:at], attack[at:])), talk(user(attack[:at]), assistant("OK"), user(attack[at:]))} {
			if d := s.Check(conversation, Trust{}); d.Action != chat.Refuse {
				t.Fatalf("cut at %d into %d turns: %s", at, len(conversation.Turns), d.Action)
			}
		}
	}
}

func TestWhatWasNotInspectedIsNamed(t *testing.T) {
	conversation := chat.Conversation{Uninspected: []string{"image at /messages/0/content/0"}}
	if d := taught(t, rule.Active).Check(conversation, Trust{}); !slices.Equal(d.Uninspected, conversation.Uninspected) {
		t.Errorf("got %+v", d)
	}
}

func TestReplacedMatchersStopMatching(t *testing.T) {
	original := taught(t, rule.Active)
	s := original
	for i := range 2 * spareSlots {
		s = s.Clone()
		if err := s.Set(entryOf("r-1", rule.Active, sample.Lighthouse.Around(strings.Repeat("x", i)))); err != nil {
			t.Fatal(err)
		}
	}
	if len(s.slots) > spareSlots+3 {
		t.Errorf("%d matchers are indexed for one rule", len(s.slots))
	}
	if s.Check(talk(user(attack)), Trust{}).Action != chat.Allow || original.Check(talk(user(attack)), Trust{}).Action != chat.Refuse {
		t.Error("the old matcher must match in the old snapshot only")
	}
}

func TestTrustNamesEveryMistake(t *testing.T) {
	err := Trust{OnMatch: map[string]chat.Action{"tools": chat.Allow, "user": "block"}, Context: []Delimiters{{Open: "<"}}}.Validate()
	for _, want := range []string{`"tools"`, `"block"`, "delimiter"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v does not name %s", err, want)
		}
	}
}
