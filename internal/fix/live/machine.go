package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/apply"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/safefile"
)

type machine struct{}

func run(ctx context.Context, words ...string) (string, error) {
	out, err := exec.CommandContext(ctx, words[0], words[1:]...).Output() //nolint:gosec // No shell reads the words.
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		said, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		return "", fmt.Errorf("%s failed (%w): %s", strings.Join(words, " "), err, said)
	}
	return strings.TrimSpace(string(out)), err
}

func (machine) Read(ctx context.Context, e edit.Edit) (edit.Value, error) {
	return machineCalls[e.Kind].read(ctx, e)
}

// machineCalls lists how each kind of edit on this machine is read and written.
var machineCalls = map[edit.Kind]struct {
	read  func(context.Context, edit.Edit) (edit.Value, error)
	write func(context.Context, edit.Edit, edit.Value) error
}{
	edit.FileDNS: {readAddress, writeAddress},
	edit.SnapDNS: {
		func(ctx context.Context, e edit.Edit) (edit.Value, error) {
			address, err := run(ctx, "snap", "get", e.Key(), "cluster-dns")
			return edit.To(address), err
		},
		func(ctx context.Context, e edit.Edit, to edit.Value) error {
			_, err := run(ctx, "snap", "set", e.Key(), "cluster-dns="+to.Text)
			return err
		},
	},
	edit.RestartKubelet: {
		func(_ context.Context, e edit.Edit) (edit.Value, error) { return e.Old, nil },
		func(ctx context.Context, _ edit.Edit, _ edit.Value) error {
			_, err := run(ctx, "systemctl", "restart", "kubelet")
			return err
		},
	},
}

func readAddress(_ context.Context, e edit.Edit) (edit.Value, error) {
	text, err := os.ReadFile(e.Key())
	if errors.Is(err, fs.ErrNotExist) {
		return edit.None, apply.ErrGone
	}
	has := func(address edit.Value) bool { return userdata.Replace(address.Text, "").Count(string(text)) > 0 }
	switch {
	case has(e.Old) && has(e.New): // undo could not tell them apart
		return edit.To("in a file that has both addresses"), err
	case has(e.Old):
		return e.Old, err
	case has(e.New):
		return e.New, err
	}
	return edit.To("another"), err
}

func (machine) Write(ctx context.Context, e edit.Edit, to edit.Value) error {
	return machineCalls[e.Kind].write(ctx, e, to)
}

func writeAddress(_ context.Context, e edit.Edit, to edit.Value) error {
	err := rewrite(e.Key(), userdata.Replace(e.Other(to).Text, to.Text))
	if errors.Is(err, fs.ErrPermission) {
		return edit.Refusal("denied: run it as root")
	}
	return err
}

func rewrite(name string, change userdata.Substitution) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return safefile.Write(name, []byte(change.Apply(string(text))), info.Mode().Perm())
}
