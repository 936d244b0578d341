package onnode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubeseam/kubeseam/internal/safefile"
	"github.com/kubeseam/kubeseam/internal/source/files"
)

// A localMachine is this one, or a folder that holds another's root. Names on it are absolute, with slashes and no drive.
type localMachine struct {
	files.Local
	isFolder bool
}

func openMachine(root string) (*localMachine, error) {
	m := &localMachine{Local: files.ThisMachine()}
	if root != "" {
		absolute, err := filepath.Abs(root)
		if err == nil {
			absolute, err = filepath.EvalSymlinks(absolute)
		}
		if err != nil {
			return nil, fmt.Errorf("--root: %w", err)
		}
		if absolute != m.Root {
			m = &localMachine{Local: files.Local{Root: absolute}, isFolder: true}
			m.Hostname = strings.TrimSpace(m.read("/etc/hostname"))
		}
	}
	m.AtRest = true
	return m, nil
}

// onDisk returns where kubeseam finds a file.
func (m *localMachine) onDisk(name string) string {
	return filepath.Join(m.Root, filepath.FromSlash(name))
}

// nameOf undoes onDisk.
func (m *localMachine) nameOf(onDisk string) string {
	return "/" + strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(onDisk, m.Root)), "/")
}

// inside returns where the machine's own programs find a file.
func (m *localMachine) inside(name string) string {
	if m.isFolder {
		return name
	}
	return m.onDisk(name)
}

// has does not follow a link, whose target is meant as the machine sees it.
func (m *localMachine) has(name string) bool {
	_, err := os.Lstat(m.onDisk(name))
	return err == nil
}

// read returns "" for a file that cannot be read.
func (m *localMachine) read(name string) string {
	data, _ := os.ReadFile(m.onDisk(name))
	return string(data)
}

// write replaces a file, which keeps its mode. A new one is for root alone.
func (m *localMachine) write(name, text string) error {
	target, err := m.resolve(name)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	} else if strings.HasPrefix(name, unitFolder) {
		mode = 0o644 // systemd warns of a unit that not all may read
	}
	//nolint:gosec // They are folders of the system, such as a unit's.
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return safefile.Write(target, []byte(text), mode)
}

// resolve follows the links in the part of a name that exists. Under a folder, an absolute one would lead to this machine's own
// files.
func (m *localMachine) resolve(name string) (string, error) {
	for existing, rest := m.onDisk(name), ""; ; existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest) {
		switch target, err := filepath.EvalSymlinks(existing); {
		case errors.Is(err, fs.ErrNotExist) && existing != m.Root:
		case err != nil:
			return "", err
		case m.isFolder && !strings.HasPrefix(target+string(filepath.Separator), m.Root+string(filepath.Separator)):
			return "", fmt.Errorf("%s leads out of --root, to %s", name, target)
		default:
			return filepath.Join(target, rest), nil
		}
	}
}

// command returns one that runs a program of the machine. Bootstrappers write to absolute paths, so only chroot keeps them in a
// folder.
func (m *localMachine) command(ctx context.Context, words ...string) *exec.Cmd {
	words = append([]string{m.inside(words[0])}, words[1:]...)
	if m.isFolder {
		words = append([]string{"chroot", m.Root}, words...)
	}
	//nolint:gosec // The programs are the image's own, and no shell reads the words.
	return exec.CommandContext(ctx, words[0], words[1:]...)
}
