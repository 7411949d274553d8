//go:build e2e && linux

package install_test

import (
	"path/filepath"
	"testing"
)

func TestGoInstallsAndImportsItFromAGitURL(t *testing.T) {
	t.Parallel()
	repo, home := taggedCopy(t), t.TempDir()
	// A module cache of its own keeps the made-up release out of the real one, which serves the dependencies.
	user := shell{t, home, append(repo.env,
		"GOPRIVATE="+module, "GOMODCACHE="+t.TempDir(), "GOSUMDB=off", "GOWORK=off",
		"GOPROXY=file://"+repo.run("go", "env", "GOMODCACHE")+"/cache/download,"+repo.run("go", "env", "GOPROXY"),
		"GOFLAGS=-trimpath -modcacherw", "CGO_ENABLED=0", "GOBIN="+home, "XDG_DATA_HOME="+t.TempDir(),
	)}

	user.run("go", "install", module+"/cmd/thymus@"+version)
	binary := filepath.Join(home, "thymus")
	model, reached := fakeModel(t)
	server := user.serve(binary, "serve", "--upstream", model)
	server.mainJob(binary, reached)
	server.stop()

	user.dir = t.TempDir()
	write(t, filepath.Join(user.dir, "main.go"), read("testdata/importer/main.go"))
	user.run("go", "mod", "init", "example.invalid/importer")
	user.run("go", "get", module+"@"+version)
	if got := user.run("go", "run", ".", attack, relative); got != "allow <nil> refuse" {
		t.Errorf("the importing module printed %q", got)
	}
}
