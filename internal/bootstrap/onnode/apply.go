package onnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/shell"
)

// A step runs a command, or else gives a file its text.
type step struct {
	command    []string
	file, text string
	// why is the fault that it corrects, or "".
	why string
}

func run(words ...string) step { return step{command: words} }

// A stage is how far a run has come. It is kept on disk while the run lasts, since the files
// of a bootstrapper that failed at its end, or of a service not yet restarted, look right.
type stage string

const (
	finished      stage = ""
	bootstrapping stage = "bootstrapping"
	correcting    stage = "correcting"
)

func (n *Node) stageFile() string {
	if n.image.family == images.Windows {
		return "/ProgramData/Amazon/EKS/kubeseam-unfinished"
	}
	return "/etc/eks/kubeseam-unfinished"
}

func (n *Node) enter(s stage) (err error) {
	n.unfinished = s
	if s == finished {
		return os.Remove(n.machine.onDisk(n.stageFile()))
	}
	if err = n.machine.write(n.stageFile(), string(s)+"\n"); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run this as root, or on Windows as an administrator", err)
	}
	return err
}

// A Run says how steps are taken.
type Run struct {
	// Dry only tells of them.
	Dry bool
	// Say gets the report line by line, and Output what the image's programs print.
	Say    func(line string)
	Output io.Writer
}

// Apply sets the node up, unless it is, and corrects it. It fails unless the files then hold the right values.
func (n *Node) Apply(ctx context.Context, r Run) error {
	setUp, err := n.image.setUp(n)
	if err != nil {
		return err
	}
	if len(setUp) == 0 && n.image.correct != nil && !n.kubelet.IsZero() {
		r.Say("The bootstrapper has run before, so --label, --taint and --max-pods are not applied.")
	}
	if err := n.take(ctx, r, bootstrapping, setUp); err != nil {
		return err
	}
	if r.Dry && len(setUp) > 0 {
		r.Say("What it writes would then be read back and checked. Nothing was changed.")
		return nil
	}
	corrections, err := n.corrections(len(setUp) == 0 && n.unfinished == correcting)
	if err != nil {
		return err
	}
	if err := n.take(ctx, r, correcting, corrections); err != nil {
		return err
	}
	if r.Dry && len(corrections) > 0 {
		r.Say("Nothing was changed.")
		return nil
	}
	if err := n.verify(); err != nil {
		return fmt.Errorf("the node is not right, and kubeseam cannot correct it: %w", err)
	}
	if len(setUp)+len(corrections) == 0 {
		r.Say("The node has these values already. Nothing was changed.")
	}
	if r.Dry || n.unfinished == finished {
		return nil
	}
	return n.enter(finished)
}

func (n *Node) corrections(owesRestart bool) ([]step, error) {
	if n.image.correct == nil {
		return nil, nil
	}
	steps, err := n.image.correct(n)
	if len(steps) > 0 || owesRestart {
		steps = append(steps, n.image.restart...)
	}
	return steps, err
}

// take takes the steps of a stage, and reads the files again.
func (n *Node) take(ctx context.Context, r Run, s stage, steps []step) error {
	if r.Dry || len(steps) == 0 {
		for _, step := range steps {
			n.tell(r, step)
		}
		return nil
	}
	if err := n.enter(s); err != nil {
		return err
	}
	for _, step := range steps {
		n.tell(r, step)
		if err := n.do(ctx, step, r.Output); err != nil {
			return fmt.Errorf("%w; once the cause is mended, run node bootstrap again", err)
		}
	}
	if err := n.enter(correcting); err != nil {
		return err
	}
	return n.observe(ctx)
}

func (n *Node) do(ctx context.Context, s step, output io.Writer) error {
	if s.command == nil {
		return n.machine.write(s.file, s.text)
	}
	cmd := n.machine.command(ctx, s.command...)
	cmd.Stdout, cmd.Stderr = output, output
	err := cmd.Run()
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%s failed: %w", n.machine.inside(s.command[0]), err)
}

func (n *Node) tell(r Run, s step) {
	runs, writes := "Run", "Write"
	if r.Dry {
		runs, writes = "Would run", "Would write"
	}
	if s.why != "" {
		r.Say("To correct: " + s.why + ".")
	}
	if s.command != nil {
		r.Say(runs + " " + n.spell(s.command))
		return
	}
	r.Say(writes + " " + n.machine.inside(s.file))
	if r.Dry && s.why == "" { // a file that is corrected is not kubeseam's, and may hold secrets
		for line := range strings.Lines(s.text) {
			r.Say("    " + strings.TrimSuffix(line, "\n"))
		}
	}
}

// spell returns a command as it would be typed on the node.
func (n *Node) spell(command []string) string {
	if n.image.family == images.Windows {
		return spellForWindows(command)
	}
	return shell.Join(command...)
}
