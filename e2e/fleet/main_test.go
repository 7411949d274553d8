//go:build e2e

// Package fleet tests replicas of the real binary against real servers, which it starts,
// stops and freezes. It needs Linux, and .ci/install. With THYMUS_LONG=1, an outage
// lasts a minute and the soak ten.
package fleet

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var (
	// scratch holds the binary and the servers' files. PostgreSQL's owner can enter it.
	scratch, binary string
	long            = os.Getenv("THYMUS_LONG") == "1"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them run at once than there are cores.
	check(flag.Set("test.parallel", "16"))
	scratch = must(os.MkdirTemp("/tmp", "thymus-fleet"))
	defer os.RemoveAll(scratch)
	check(os.Chmod(scratch, 0o711))
	binary = filepath.Join(scratch, "thymus")
	run(exec.Command("go", "build", "-o", binary, "../../cmd/thymus"))
	defer func() {
		if shared.process != nil {
			shared.stop()
		}
	}()
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func run(cmd *exec.Cmd) {
	if out, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", cmd, err, out))
	}
}

// spawn starts a process that cannot outlive the tests.
func spawn(cmd *exec.Cmd) *exec.Cmd {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	check(cmd.Start())
	return cmd
}

// end signals a process, which may have ended already, and waits for it.
func end(cmd *exec.Cmd, signal syscall.Signal) error {
	_ = cmd.Process.Signal(signal)
	return cmd.Wait()
}

func shortOrLong[T any](short, full T) T {
	if long {
		return full
	}
	return short
}

// patience is far more than anything takes, even on a busy machine.
var patience = shortOrLong(90*time.Second, 5*time.Minute)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(2*time.Millisecond+time.Since(start)/20, 200*time.Millisecond)) {
		if time.Since(start) > patience {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

var portsTried, firstPort = new(atomic.Int64), rand.Int64N(10000)

// freeAddress lies below the ephemeral ports, so that no client takes it while its server is down.
func freeAddress() string {
	for {
		address := "127.0.0.1:" + strconv.FormatInt(10000+(firstPort+portsTried.Add(1))%10000, 10)
		if listener, err := net.Listen("tcp", address); err == nil {
			check(listener.Close())
			return address
		}
	}
}
