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
	switch e.Kind {
	case edit.RestartKubelet:
		return e.Old, nil
	case edit.SnapDNS:
		address, err := run(ctx, "snap", "get", e.Key(), "cluster-dns")
		return edit.To(address), err
	default:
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
}

func (machine) Write(ctx context.Context, e edit.Edit, to edit.Value) (err error) {
	switch e.Kind {
	case edit.RestartKubelet:
		_, err = run(ctx, "systemctl", "restart", "kubelet")
	case edit.SnapDNS:
		_, err = run(ctx, "snap", "set", e.Key(), "cluster-dns="+to.Text)
	default:
		if err = rewrite(e.Key(), userdata.Replace(e.Other(to).Text, to.Text)); errors.Is(err, fs.ErrPermission) {
			return refusal("denied: run it as root")
		}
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
