package api

import (
	"context"

	"github.com/thymus/thymus/internal/engine"
)

type revisionPage struct {
	Revisions []engine.LoggedRevision `json:"revisions"`
}

func (a *admin) listRevisions(ctx context.Context, in *struct {
	Before int64 `query:"before" minimum:"1" doc:"For the next page: the last revision of this one."`
	Limit  int   `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}) (revisionPage, error) {
	log, err := a.engine.Log(ctx, in.Before, in.Limit)
	return revisionPage{log}, err
}

func (a *admin) diff(ctx context.Context, in *struct {
	Revision int64 `path:"revision" minimum:"1"`
	From     int64 `query:"from" minimum:"-1" default:"-1" doc:"The earlier revision: 0 is the policy as shipped, and -1 the revision before."`
}) (engine.Diff, error) {
	if in.From < 0 {
		in.From = in.Revision - 1
	}
	return a.engine.Diff(ctx, in.From, in.Revision)
}

type rollback struct {
	Undo   bool `json:"undo,omitempty" doc:"Take back just this revision, and leave the later ones."`
	DryRun bool `json:"dry_run,omitempty" doc:"Only say what would change."`
}

func (a *admin) rollback(ctx context.Context, in *struct {
	Revision int64 `path:"revision" minimum:"0"`
	Body     rollback
}) (engine.Diff, error) {
	return a.engine.Rollback(ctx, engine.Rollback{Actor: tokenOf(ctx).Name, Revision: in.Revision, Undo: in.Body.Undo, DryRun: in.Body.DryRun})
}
