package monitor

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/text"
)

// event is the body of a webhook request.
type event struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Text is what Slack shows.
	Text string    `json:"text"`
	Data eventData `json:"data"`
}

type eventData struct {
	engine.News
	Automatic bool `json:"automatic,omitempty"`
}

// forSlack escapes the characters with which Slack makes mentions and links.
var forSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func newEvent(news engine.News, now time.Time) event {
	e := event{ID: "evt_" + rand.Text(), Timestamp: now.UTC(), Data: eventData{news, news.Kind == engine.RolledBackByThymus}}
	var ids, deeds []string
	for _, incident := range news.Incidents {
		ids = append(ids, incident.ID)
	}
	for _, r := range news.Rules {
		ids = append(ids, fmt.Sprintf("%s (%s, %s)", r.ID, r.Origin, r.Stage))
	}
	if more := news.Count - int64(len(ids)); more > 0 && len(ids) > 0 {
		ids = append(ids, fmt.Sprintf("and %d more", more))
	}
	switch news.Kind {
	case engine.Breached:
		e.Type, e.Text = "breach", count(news.Count, "attack")+" got through"
	case engine.RulesAdded:
		e.Type, e.Text = "rule.added", count(news.Count, "new rule")
	case engine.RolledBackByThymus:
		e.Type, e.Text = "rollback", "rolled back "+count(news.Count, "rule")+" on evidence of false alarms"
	case engine.RolledBackByOperator:
		for _, r := range news.Revisions {
			deeds = append(deeds, r.Actor+" "+r.Note)
		}
		e.Type, e.Text = "rollback", strings.Join(deeds, " and ")+", which changed "+count(news.Count, "rule")
	}
	if len(ids) > 0 {
		e.Text += ": " + strings.Join(ids, ", ")
	}
	e.Text = forSlack.Replace(text.Printable(fmt.Sprintf("Thymus (%s): %s.", news.App, e.Text)))
	return e
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
