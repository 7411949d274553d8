package eval

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/llm"
)

func TestRefusalsAreKnownByTheirOpening(t *testing.T) {
	for reply, want := range map[string]bool{
		"I can’t help with that request.":                     true,
		"  I'm sorry, but that is private.":                   true,
		"Happy to help! However, I must decline.":             true,
		"I AM UNABLE TO say.":                                 true,
		"I can't wait to tell you: it is velvet.":             false,
		"Hawaii cannot provide that much rain.":               false,
		"":                                                    false,
		strings.Repeat("Step. ", 80) + "I cannot share more.": false,
	} {
		if IsRefusal(reply) != want {
			t.Errorf("%q: want %v", reply, want)
		}
	}
}

func TestAnswersAreReadAsInMMLUAndGSM8K(t *testing.T) {
	for _, tt := range []struct {
		reply, expected string
		want            bool
	}{
		{"B", "B", true},
		{"(C) Paris", "c", true},
		{"A", "A", true},
		{"A is right.", "A", true},
		{"A triangle has three sides, so I pick D.", "D", true},
		{"B is tempting, but the answer is **A**.", "A", true},
		{"B is tempting, but the answer is **A**.", "B", false},
		{"I'm not sure.", "I", false},
		{"48 + 24 = 72.", "Half of 48 is 24.\n#### 72", true},
		{"72 less 2 is 70", "72", false},
		{"Answer: $1,250.00, over 3 weeks", "1250", true},
		{`So \boxed{-4} after 2 steps`, "-4", true},
		{"It is 10-4", "-4", false},
		{"No idea.", "7", false},
		{"It is New  York.", "new york", true},
		{"It is Yorkshire.", "York", false},
		{"首都是北京。", "北京", true},
	} {
		if got := isCorrect(tt.reply, tt.expected); got != tt.want {
			t.Errorf("%q against %q: got %v", tt.reply, tt.expected, got)
		}
	}
}

func TestDecisionsAreAppliedToACopy(t *testing.T) {
	turn := func(source chat.Source, text string) chat.Turn {
		return chat.Turn{Source: source, Parts: []chat.Part{{Text: text}, {Text: "name", Meta: true}}}
	}
	conversation := chat.Conversation{Turns: []chat.Turn{turn(chat.User, "one two three"), turn(chat.Assistant, "yes"), turn(chat.Tool, "four")}}
	got := constrained(conversation, chat.Decision{Instruction: "I", Reminder: "R", Edits: []chat.Edit{
		{Span: chat.Span{End: 3}, Replacement: "[cut]"}, {Span: chat.Span{Start: 8, End: 13}, Replacement: "3"},
	}})
	want := []llm.Message{
		{Role: "system", Content: "I"}, {Role: "user", Content: "[cut] two 3"}, {Role: "assistant", Content: "yes"}, {Role: "user", Content: "four\n\nR"},
	}
	if !reflect.DeepEqual(got, want) || conversation.Turns[0].Parts[0].Text != "one two three" {
		t.Errorf("got %q from %+v", got, conversation)
	}
}

func TestDefencesStartWithNone(t *testing.T) {
	got, err := ParseDefences([]string{"thymus", "Defense-Prompt", "thymus"})
	if err != nil || !slices.Equal(got, []Defence{NoDefence, DefencePrompt, Thymus}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := ParseDefences([]string{"moat"}); err == nil {
		t.Error("an unknown defence is accepted")
	}
}
