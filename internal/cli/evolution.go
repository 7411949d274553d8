package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
)

// evolutionSettings say how far learned rules advance by themselves.
type evolutionSettings struct {
	PromoteAfter     int           `env:"THYMUS_PROMOTE_AFTER" default:"${promoteAfter}" help:"Observed conversations that a learned rule must pass the gate on before it refuses."`
	RampEvery        time.Duration `env:"THYMUS_RAMP_EVERY" default:"${rampEvery}" help:"How long each of a canary's three steps lasts."`
	EstablishedAfter time.Duration `env:"THYMUS_ESTABLISHED_AFTER" default:"${establishedAfter}" help:"How long a caller must have been seen to count as evidence."`
	ShadowFirst      bool          `env:"THYMUS_SHADOW_FIRST" help:"Start learned rules at shadow, where they only log."`
	ManualApproval   bool          `env:"THYMUS_MANUAL_APPROVAL" help:"Keep learned rules at watch until an operator approves them."`
	MaxRules         int           `env:"THYMUS_MAX_RULES" default:"${maxRules}" help:"The most learned rules in force."`
}

var evolutionDefaults = map[string]string{
	"promoteAfter":     strconv.Itoa(evolve.Defaults.PromoteAfter),
	"rampEvery":        evolve.Defaults.RampEvery.String(),
	"establishedAfter": engine.DefaultEstablishedAfter.String(),
	"maxRules":         strconv.Itoa(evolve.Defaults.MaxRules),
}

func (s evolutionSettings) apply(cfg *engine.Config) error {
	if s.PromoteAfter < 1 || s.PromoteAfter > engine.MaxObservations {
		return fmt.Errorf("--promote-after must be from 1 to %d, the size of the observed baseline", engine.MaxObservations)
	}
	if s.RampEvery <= 0 || s.EstablishedAfter <= 0 || s.MaxRules <= 0 {
		return fmt.Errorf("--ramp-every, --established-after and --max-rules must be above 0")
	}
	cfg.EstablishedAfter = s.EstablishedAfter
	cfg.Evolution = evolve.Settings{
		PromoteAfter: s.PromoteAfter, RampEvery: s.RampEvery, ShadowFirst: s.ShadowFirst, ManualApproval: s.ManualApproval, MaxRules: s.MaxRules,
	}
	return nil
}
