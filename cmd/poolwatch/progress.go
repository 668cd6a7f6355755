package main

import (
	"fmt"
	"os"
	"sync"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progressSteps is how finely a bar moves.
const progressSteps = 200

// progress is a bar on a terminal, and a line for each phase anywhere else. It is safe for concurrent use.
type progress struct {
	out *output
	bar *progressbar.ProgressBar

	mu    sync.Mutex
	phase string
}

func (out *output) newProgress() *progress {
	p := &progress{out: out}
	if file, ok := out.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(progressSteps, progressbar.OptionSetWriter(file),
			progressbar.OptionClearOnFinish(), progressbar.OptionSetPredictTime(false))
	}
	return p
}

func (p *progress) show(phase string, done float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.bar != nil:
		p.bar.Describe(phase)
		_ = p.bar.Set(int(done * (progressSteps - 1))) // A bar that cannot be drawn stops nothing.
	case phase != p.phase:
		fmt.Fprintf(p.out.stderr, "%s...\n", phase)
	}
	p.phase = phase
}

func (p *progress) end() {
	if p.bar != nil {
		_ = p.bar.Finish() // A bar that cannot be drawn stops nothing.
	}
}
