//go:build e2e && linux

package install_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// release builds for this machine alone, and returns the folder of the results.
func release(repo shell) string {
	config := filepath.Join(repo.TempDir(), "goreleaser.yaml")
	targets := regexp.MustCompile(`targets: \[.*\]`)
	write(repo.T, config, targets.ReplaceAllString(read(repo.dir+"/.goreleaser.yaml"), "targets: [linux_"+runtime.GOARCH+"]"))
	repo.run("goreleaser", "release", "--config", config)
	return filepath.Join(repo.dir, "dist")
}

// unitLine returns a setting of the unit, with Thymus's own paths moved under root.
func unitLine(t *testing.T, root, key string) string {
	found := regexp.MustCompile(`(?m)^` + key + `=(.*)$`).FindStringSubmatch(read(root + "/lib/systemd/system/thymus.service"))
	if found == nil {
		t.Fatalf("the unit has no %s", key)
	}
	return regexp.MustCompile(`/usr/bin/thymus|/etc/thymus|/var/lib`).ReplaceAllString(found[1], root+"$0")
}

func TestThePackageRunsAsItsUnitSays(t *testing.T) {
	t.Parallel()
	root, name := t.TempDir(), "thymus_"+strings.TrimPrefix(version, "v")
	dist := shell{t, release(taggedCopy(t)), nil}
	deb, archive := name+"_"+runtime.GOARCH+".deb", name+"_linux_"+runtime.GOARCH
	if checked := dist.run("sha256sum", "--check", "checksums.txt"); !strings.Contains(checked, deb) || !strings.Contains(checked, archive) {
		t.Errorf("the checksums cover only %s", checked)
	}
	dist.run("dpkg-deb", "--extract", deb, root)
	dist.run("dpkg-deb", "--control", deb, root+"/DEBIAN")
	dist.run("tar", "-xf", archive+".tar.gz", "-C", root)
	dist.run("cmp", root+"/usr/bin/thymus", root+"/"+archive+"/thymus")
	for _, folder := range []string{root + "/usr/share/doc/thymus/", root + "/" + archive + "/"} {
		licenses := read(folder + "THIRD_PARTY_LICENSES")
		for _, dependency := range regexp.MustCompile(`\tdep\t(\S+)\t(\S+)`).FindAllStringSubmatch(dist.run("go", "version", "-m", root+"/usr/bin/thymus"), -1) {
			if !strings.Contains(licenses, "==== "+dependency[1]+"@"+dependency[2]+"/") {
				t.Errorf("%s lacks the licence of %s", folder, dependency[1])
			}
		}
	}
	if kept := strings.Fields(read(root + "/DEBIAN/conffiles")); len(kept) != 2 {
		t.Errorf("an upgrade keeps edits to only %s", kept)
	}
	if mode := must(os.Stat(unitLine(t, root, "EnvironmentFile"))).Mode(); mode != 0o600 {
		t.Errorf("the environment file's mode is %s", mode)
	}

	model, reached := fakeModel(t)
	config := root + "/etc/thymus/thymus.yaml"
	write(t, config, read(config)+"upstream: "+model+"\n")
	unit := shell{t, "/", strings.Fields(unitLine(t, root, "Environment"))}
	unit.run("sh", "-c", unitLine(t, root, "ExecStartPre"))
	server := unit.serve(strings.Fields(unitLine(t, root, "ExecStart"))...)
	server.mainJob(root+"/usr/bin/thymus", reached)
	must(os.Stat(root + "/var/lib/thymus/thymus.db"))
	if strings.Contains(server.logged(), "admin API's tokens") {
		t.Error("the first start logged tokens")
	}

	write(t, config, read(config)+"refusal: Reloaded.\n")
	shell{t, "/", []string{"MAINPID=" + strconv.Itoa(server.cmd.Process.Pid)}}.run("sh", "-c", unitLine(t, root, "ExecReload"))
	eventually(t, server.logged, func() bool {
		_, reply := server.ask(relative)
		return strings.Contains(reply, "Reloaded.")
	})
	server.stop()
}
