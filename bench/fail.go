package main

import (
	"fmt"
	"os/exec"
	"strings"
)

// failure ends a section. No measurement can recover from an error, so errors travel as
// panics, which run the deferred calls that stop the section's processes.
type failure struct{ error }

// attempt returns the failure that ended work, if one did.
func attempt(work func()) (err error) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case failure:
			err = recovered.error
		default:
			panic(recovered)
		}
	}()
	work()
	return nil
}

func failf(format string, args ...any) { check(fmt.Errorf(format, args...)) }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// output runs a command that must succeed.
func output(cmd *exec.Cmd) string {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		failf("%.200s: %w\n%s", cmd.String(), err, tail(stderr.String()))
	}
	return string(stdout)
}

func tail(log string) string { return log[max(0, len(log)-2000):] }
