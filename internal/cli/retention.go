package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

// retentionSettings say how long a server keeps records.
type retentionSettings struct {
	KeepIncidents period `env:"THYMUS_KEEP_INCIDENTS" default:"${keepIncidents}" help:"How long incidents are kept."`
	MaxIncidents  int    `env:"THYMUS_MAX_INCIDENTS" default:"${maxIncidents}" help:"How many of the newest are kept."`
	KeepDecisions period `env:"THYMUS_KEEP_DECISIONS" default:"${keepDecisions}" help:"How long decisions are kept."`
	MaxDecisions  int    `env:"THYMUS_MAX_DECISIONS" default:"${maxDecisions}" help:"How many of the newest are kept."`
	MaxExcerpts   int    `env:"THYMUS_MAX_EXCERPTS" default:"${maxExcerpts}" help:"How many flagged decisions keep a redacted excerpt of their request. 0 stores none."`
	KeepAudit     period `env:"THYMUS_KEEP_AUDIT" default:"${keepAudit}" help:"How far back the audit trail, rollbacks and reports reach."`
}

var retentionDefaults = map[string]string{
	"keepIncidents": inDays(engine.DefaultRetention.Incidents), "maxIncidents": strconv.Itoa(engine.DefaultRetention.MaxIncidents),
	"keepDecisions": inDays(engine.DefaultRetention.Decisions), "maxDecisions": strconv.Itoa(engine.DefaultRetention.MaxDecisions),
	"keepAudit": inDays(engine.DefaultRetention.Audit), "maxExcerpts": strconv.Itoa(engine.DefaultRetention.MaxExcerpts),
}

func inDays(d time.Duration) string { return fmt.Sprintf("%dd", d/(24*time.Hour)) }

func (s retentionSettings) retention() (engine.Retention, error) {
	if s.MaxIncidents < 1 || s.MaxDecisions < 1 {
		return engine.Retention{}, errors.New("--max-incidents and --max-decisions are at least 1")
	}
	if s.MaxExcerpts < 0 {
		return engine.Retention{}, errors.New("--max-excerpts is at least 0")
	}
	return engine.Retention{
		MaxExcerpts: cmp.Or(s.MaxExcerpts, -1), // To the engine, 0 is the default.
		Incidents:   time.Duration(s.KeepIncidents), MaxIncidents: s.MaxIncidents,
		Decisions: time.Duration(s.KeepDecisions), MaxDecisions: s.MaxDecisions, Audit: time.Duration(s.KeepAudit),
	}, nil
}

// period is written as 90m, 24h or 7d.
type period time.Duration

func (p *period) UnmarshalText(written []byte) error {
	parsed, err := engine.ParsePeriod(string(written))
	*p = period(parsed)
	return err
}
