package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// process is a child that runs until it is stopped.
type process struct {
	cmd   *exec.Cmd
	stdin io.WriteCloser
	log   string
	ended chan struct{}
}

// command returns one that sees none of the user's Thymus settings, and uses no HTTP proxy.
func (b *bench) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Dir = b.scratch
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasPrefix(name, "THYMUS_") || strings.HasSuffix(name, "_PROXY")
	})
	return cmd
}

func (b *bench) start(cmd *exec.Cmd) *process {
	log := must(os.CreateTemp(b.scratch, "*.log"))
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	p := &process{cmd, must(cmd.StdinPipe()), log.Name(), make(chan struct{})}
	check(cmd.Start())
	go func() {
		_ = cmd.Wait() // It is ended by a signal.
		close(p.ended)
	}()
	return p
}

// startPiped also returns the lines of the child's standard output.
func (b *bench) startPiped(cmd *exec.Cmd) (*process, *bufio.Reader) {
	r, w, err := os.Pipe()
	check(err)
	defer w.Close()
	cmd.Stdout = w
	return b.start(cmd), bufio.NewReader(r)
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(os.Interrupt) // It may have ended.
	_ = p.stdin.Close()
	select {
	case <-p.ended:
	case <-time.After(10 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.ended
	}
}

func (p *process) fail(err error) {
	failf("%s: %w\n%s", filepath.Base(p.cmd.Path), err, tail(string(must(os.ReadFile(p.log)))))
}

// await returns once the process answers url.
func (p *process) await(url string) {
	for began := time.Now(); ; {
		response, err := client.Get(url)
		if err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return
		}
		select {
		case <-p.ended:
		case <-time.After(max(time.Millisecond, time.Since(began)/100)):
			if time.Since(began) < 10*time.Minute {
				continue
			}
		}
		p.stop()
		p.fail(fmt.Errorf("%s does not answer", url))
	}
}

// cpu returns the time that the threads of the process and of its descendants have run.
// schedstat counts nanoseconds, where stat counts hundredths of a second.
func (p *process) cpu() (total time.Duration) {
	children := map[int][]int{}
	for _, proc := range must(procfs.AllProcs()) {
		if stat, err := proc.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], proc.PID)
		}
	}
	for family := []int{p.cmd.Process.Pid}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		threads, _ := procfs.AllThreads(family[0]) // A child may have just ended.
		for _, thread := range threads {
			stat, _ := thread.Schedstat()
			total += time.Duration(stat.RunningNanoseconds)
		}
	}
	if total == 0 {
		p.fail(fmt.Errorf("/proc/%d/schedstat gives no time", p.cmd.Process.Pid))
	}
	return total
}

func (p *process) residentMB() float64 {
	return float64(must(must(procfs.NewProc(p.cmd.Process.Pid)).NewStatus()).VmRSS) / 1e6
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}
