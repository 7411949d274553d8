package eval

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

// Progress draws a bar on a terminal, and erases it when done. A nil one draws nothing.
type Progress struct {
	Terminal io.Writer

	mu          sync.Mutex
	phase       string
	done, total int
}

const (
	barWidth = 30
	// redraws bounds the writes of one phase.
	redraws = 500
)

func (p *Progress) begin(phase string, total int) {
	if p != nil {
		p.phase, p.done, p.total = phase, 0, total
	}
}

// step is safe for concurrent use.
func (p *Progress) step() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done++; p.done%(p.total/redraws+1) == 0 {
		fmt.Fprint(p.Terminal, "\r", p.line())
	}
}

func (p *Progress) end() {
	if p != nil && p.total > 0 {
		fmt.Fprint(p.Terminal, "\r", strings.Repeat(" ", len(p.line())), "\r")
	}
}

func (p *Progress) line() string {
	return fmt.Sprintf("%s [%-*s] %d/%d", p.phase, barWidth, strings.Repeat("=", barWidth*p.done/p.total), p.done, p.total)
}
