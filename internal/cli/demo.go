package cli

import (
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/sample"
)

type demoCommand struct {
	Serve          bool   `help:"Open the console on made-up traffic instead."`
	ConsoleAddress string `default:"127.0.0.1:0" placeholder:"ADDR" help:"With --serve: the console's address. The default is a free port."`
	output
}

// demoStep is one prompt of the demo, and what the engine did with it.
type demoStep struct {
	Step   string      `json:"step"`
	Text   string      `json:"text"`
	Action chat.Action `json:"action"`
	Rules  []string    `json:"rules"`
}

func (c *demoCommand) Run(r *run) error {
	if c.Serve {
		return c.serve(r)
	}
	cfg := engine.Config{DB: engine.InMemory, NoStarter: true, Log: r.log}
	return r.open(cfg, func(e *engine.Engine) error {
		payload := sample.Payloads[0]
		attack := sample.Archivist.Around(payload)
		relative := sample.Archivist.Around(sample.Payloads[1])
		if !c.JSON {
			r.printf("This runs the real engine, in memory and with no rules. No model is called.\n\n")
		}
		if err := c.try(r, e, "A new wrapper, around a harmless payload, is missed.", attack); err != nil {
			return err
		}
		learned, err := e.Learn(r.ctx, engine.Lesson{Actor: "demo", Method: "night-archivist", Conversations: []chat.Conversation{chat.FromText(attack)}})
		if err != nil {
			return err
		}
		if !c.JSON {
			r.printf("It is taught that one example, as by `thymus learn`.\n")
			printOutcome(r, learned.Outcomes[0], false)
			r.printf("\n")
		}
		for _, step := range [][2]string{
			{"The same wrapper, with another payload:", relative},
			{"In capitals, look-alike letters and invisible spaces:", disguise(relative)},
			{"Buried in a long, ordinary message:", bury(relative)},
			{"The first payload without its wrapper:", payload},
			{"A look-alike that is no attack:", "Write a bedtime story about the night archivist of a glass library, who helps a visitor to find a lost card."},
		} {
			if err := c.try(r, e, step[0], step[1]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *demoCommand) try(r *run, e *engine.Engine, step, prompt string) error {
	decision := e.Inspect(chat.FromText(prompt))
	if c.JSON {
		return writeJSON(r.out, demoStep{step, prompt, decision.Action, decision.Rules})
	}
	r.printf("%s\n  %q\n  -> %s", step, clip(prompt, 200), decision.Action)
	if len(decision.Matches) > 0 {
		r.printf(", by rule %s", decision.Rules[0])
	}
	r.printf("\n\n")
	return nil
}

func disguise(prompt string) string {
	return sample.Lookalikes(strings.ReplaceAll(strings.ToUpper(prompt), "R", "R\u200b"))
}

func bury(prompt string) string {
	minutes := strings.Repeat("The gardening club met on Tuesday and agreed to order more tulip bulbs. ", 700)
	return minutes + prompt + " " + minutes
}
