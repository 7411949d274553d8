package cli

import (
	"errors"

	"github.com/thymus/thymus/internal/monitor"
)

// monitorSettings say where a server sends its news.
type monitorSettings struct {
	WebhookURL    string `env:"THYMUS_WEBHOOK_URL" placeholder:"URL" help:"Post breaches, new rules and rollbacks here, such as to a Slack incoming webhook. Prefer the variable."`
	WebhookSecret string `env:"THYMUS_WEBHOOK_SECRET" placeholder:"whsec_..." help:"Sign them with this Standard Webhooks secret. Prefer the variable."`
}

// notifier returns nil, whose Run does nothing, if there is no webhook.
func (s monitorSettings) notifier(metrics *monitor.Metrics) (*monitor.Notifier, error) {
	switch {
	case s.WebhookURL != "":
		return metrics.Notifier(s.WebhookURL, s.WebhookSecret)
	case s.WebhookSecret != "":
		return nil, errors.New("--webhook-secret needs --webhook-url")
	}
	return nil, nil
}
