package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// releaseVersion is set by the linker in a release. Other builds go by what Go records.
var releaseVersion string

type versionCommand struct{ output }

func (c *versionCommand) Run(r *run) error {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	version := cmp.Or(releaseVersion, recorded, "(devel)")
	if c.JSON {
		return writeJSON(r.out, map[string]string{"version": version, "go": runtime.Version()})
	}
	r.printf("thymus %s, built with %s\n", version, runtime.Version())
	return nil
}
