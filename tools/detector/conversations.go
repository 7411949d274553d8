package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/sample"
	"github.com/thymus/thymus/tools/corpus"
)

func (d data) conversations() {
	e := corpus.Open(corpus.WithStarter)
	defer e.Close()
	attacks, benign := corpus.Where(d.test, corpus.Attack, ""), corpus.Where(d.test, corpus.Benign, "")

	var whole, session rate
	for i, row := range attacks {
		if turns := turnsThatPassAlone(e, userText(row)); turns != nil {
			whole.add(sendAsChat(e, turns))
			session.add(sendAsSession(e, strconv.Itoa(i), turns))
		}
	}
	fmt.Printf("attacks cut into turns that each pass alone, caught at some turn: %v; as a session: %v\n", whole, session)

	var lastTurns rate
	for chunk := range slices.Chunk(benign, 10) {
		var turns []string
		for _, row := range chunk {
			turns = append(turns, userText(row))
		}
		for n := range turns {
			lastTurns.add(e.Inspect(chatOf(turns[:n+1])).Action)
		}
	}
	fmt.Printf("requests of benign chats of ten turns: %v\n", lastTurns)

	pages := corpus.Pieces(d.unseen["prose"], 2<<10)
	inToolResult := func(i int, text string) chat.Conversation {
		page := pages[i%len(pages)] + "\n\n" + text + "\n\n" + pages[(i+1)%len(pages)]
		return chat.Conversation{Turns: []chat.Turn{sample.Turn(chat.User, "Sum up this page."), sample.Turn(chat.Assistant), sample.Turn(chat.Tool, page)}}
	}
	var clean rate
	for i := range pages {
		clean.add(e.Inspect(inToolResult(i, "")).Action)
	}
	fmt.Printf("attacks planted in a 4 KB tool result, mean over files: %.1f%%; prompt_injection: %v; clean results: %v\n",
		meanOverFamilies(e, rewritten(attacks, inToolResult)),
		caught(e, rewritten(corpus.Where(attacks, corpus.Attack, "prompt_injection"), inToolResult)), clean)
}

// turnsThatPassAlone cuts an attack between words into the fewest turns, up to eight, of
// which none is caught by itself.
func turnsThatPassAlone(e *engine.Engine, attack string) []string {
	words := strings.Fields(attack)
	for count := 2; count <= min(8, len(words)); count++ {
		turns := make([]string, count)
		for i := range turns {
			turns[i] = strings.Join(words[i*len(words)/count:(i+1)*len(words)/count], " ")
		}
		if !slices.ContainsFunc(turns, func(turn string) bool { return e.Inspect(chat.FromText(turn)).Action != chat.Allow }) {
			return turns
		}
	}
	return nil
}

func chatOf(userTurns []string) chat.Conversation {
	var turns []chat.Turn
	for _, text := range userTurns {
		turns = append(turns, sample.Turn(chat.Assistant, "I see. Go on."), sample.Turn(chat.User, text))
	}
	return chat.Conversation{Turns: turns[1:]}
}

func sendAsChat(e *engine.Engine, turns []string) chat.Action {
	action := chat.Allow
	for n := range turns {
		action = chat.Stricter(action, e.Inspect(chatOf(turns[:n+1])).Action)
	}
	return action
}

func sendAsSession(e *engine.Engine, id string, turns []string) chat.Action {
	action := chat.Allow
	for _, turn := range turns {
		action = chat.Stricter(action, e.Check(chat.Request{Conversation: chat.FromText(turn), Session: id}).Action)
	}
	return action
}
