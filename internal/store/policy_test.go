package store

import (
	"context"

	"github.com/thymus/thymus/internal/rule"
)

// Policy gathers what EachRule visits.
func (s *Store) Policy(ctx context.Context, app string) (policy rule.Policy, err error) {
	policy.Revision, err = s.EachRule(ctx, app, func(entry rule.Entry) { policy.Entries = append(policy.Entries, entry) })
	return policy, err
}
