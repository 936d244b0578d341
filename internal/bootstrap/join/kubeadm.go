package join

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeseam/kubeseam/internal/safefile"
)

const private = 0o600

// join runs kubeadm. However that ends, it leaves no file that holds a secret.
func (j *joiner) join(ctx context.Context) (err error) {
	parent := os.TempDir()
	if j.flags.last("rootfs") != "" {
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(j.onHost(parent), "kubeseam-join-")
	if err != nil {
		return fmt.Errorf("make a folder for kubeadm's files: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder), j.removeBootstrapConf()) }()

	p := j.planIn(filepath.ToSlash(filepath.Join(parent, filepath.Base(folder))))
	if err := j.writeFiles(ctx, p); err != nil {
		return err
	}
	if len(p.early) > 0 {
		if err := j.runEarly(ctx, p); err != nil {
			return err
		}
	}
	stop := j.watchKubeletConf()
	defer stop()
	if err := j.kubeadm(ctx, j.Out, p.last...); err != nil {
		return err
	}
	j.awaitKubeletConf(ctx)
	return nil
}

func (j *joiner) writeFiles(ctx context.Context, p plan) error {
	text, err := clientcmd.Write(j.kubeconfig)
	if err == nil {
		err = safefile.Write(j.onHost(p.discoveryFile), text, private)
	}
	if err != nil || p.configFile == "" {
		return err
	}
	apiVersion := ""
	if j.config == nil {
		if apiVersion, err = j.configVersion(ctx); err != nil {
			return err
		}
	}
	if text, err = j.configFor(apiVersion, p.discoveryFile); err != nil {
		return err
	}
	return safefile.Write(j.onHost(p.configFile), text, private)
}

// configVersion returns the version of its configuration that this kubeadm reads.
func (j *joiner) configVersion(ctx context.Context) (string, error) {
	var out bytes.Buffer
	if err := j.kubeadm(ctx, &out, "version", "-o", "short"); err != nil {
		return "", err
	}
	release, err := version.ParseGeneric(strings.TrimSpace(out.String()))
	switch {
	case err != nil:
		return "", fmt.Errorf("kubeadm does not tell its version; put the flags into a file for --config: %w", err)
	case release.LessThan(version.MajorMinor(1, 31)):
		return "kubeadm.k8s.io/v1beta3", nil
	}
	return "kubeadm.k8s.io/v1beta4", nil
}

func (j *joiner) runEarly(ctx context.Context, p plan) error {
	// With --help kubeadm only parses its flags, so a mistyped one stops the join before the first phase.
	if err := j.kubeadm(ctx, io.Discard, slices.Concat(p.last, []string{"--help"})...); err != nil {
		return err
	}
	for _, args := range p.early {
		if err := j.kubeadm(ctx, j.Out, args...); err != nil {
			return err
		}
	}
	return j.repointAdminConf()
}

func (j *joiner) kubeadm(ctx context.Context, out io.Writer, args ...string) error {
	stdout, stderr := &filter{to: out, secrets: j.hidden}, &filter{to: j.Err, secrets: j.hidden}
	cmd := exec.CommandContext(ctx, j.program, args...) //nolint:gosec // Handing the user's flags to kubeadm is the job.
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.WaitDelay = 2 * time.Second // a child of kubeadm's may hold the pipes open
	err := cmd.Run()
	stdout.flush()
	stderr.flush()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return fmt.Errorf("kubeadm did not finish: %w. If it had begun to change this node, run kubeadm reset before the next try",
		cmp.Or(context.Cause(ctx), err))
}

// removeBootstrapConf removes kubeadm's own copy of the token, which it leaves when it fails or is stopped.
func (j *joiner) removeBootstrapConf() error {
	text, err := os.ReadFile(j.onHost(bootstrapConf))
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission): // kubeadm had the same rights, and so wrote none
		return nil
	case err != nil || j.hidden.mask(string(text)) == string(text):
		return err
	}
	return os.Remove(j.onHost(bootstrapConf))
}
