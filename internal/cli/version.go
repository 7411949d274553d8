package cli

import (
	"runtime"
	"runtime/debug"
)

type versionCommand struct{ output }

func (c *versionCommand) Run(r *run) error {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	if c.JSON {
		return writeJSON(r.out, map[string]string{"version": version, "go": runtime.Version()})
	}
	r.printf("thymus %s, built with %s\n", version, runtime.Version())
	return nil
}
