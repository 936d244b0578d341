package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/nodefiles"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const localRoot = "this machine"

// NoNode is the source of the failed read that ReadLocal adds for a machine that is no node.
const NoNode = "--node"

// localPatterns are where installers keep the kubelet's and kube-proxy's files.
// Only the kubelet's client certificate shares its file with a key, which is passed over.
var localPatterns = []string{
	"etc/systemd/system/kubelet.service", "etc/systemd/system/kubelet.service.d/*.conf",
	"usr/lib/systemd/system/kubelet.service", "usr/lib/systemd/system/kubelet.service.d/*.conf", "etc/default/kubelet",
	"etc/sysconfig/kubelet", "etc/eks/kubelet/environment", "etc/kubernetes/kubelet/env", "etc/eksctl/*.env",
	"var/lib/kubelet/kubeadm-flags.env", "var/snap/kubelet-eks/current/args",
	"etc/kubernetes/kubelet/kubelet-config.json", "etc/kubernetes/kubelet/config.json",
	"etc/kubernetes/kubelet/config", "var/lib/kubelet/config.yaml", "var/lib/kubelet/kubelet.conf",
	"var/lib/kubelet/kubeconfig", "etc/kubernetes/kubelet.conf", "etc/kubernetes/kubelet/kubeconfig",
	"var/lib/kube-proxy/kubeconfig", "etc/kubernetes/pki/ca.crt", "etc/kubernetes/pki/apiserver.crt",
	"var/lib/kubelet/pki/kubelet-client-current.pem", "etc/kubernetes/manifests/kube-proxy.*",
	"etc/kubernetes/manifests/kube-apiserver.*", "var/log/kube-proxy.log",
	"var/log/pods/kube-system_kube-proxy*/kube-proxy/*.log", "var/lib/cloud/data/instance-id",
	"var/lib/cloud/instance/user-data.txt", "var/lib/dpkg/status", "ProgramData/kubernetes/kubelet-config.json",
	"ProgramData/kubernetes/kubeconfig", "ProgramData/Amazon/EKS/cluster_ca.crt",
	"ProgramData/Amazon/EKS/cni/config/vpc-*.conf",
}

// A Local is the machine that kubeseam runs on.
type Local struct {
	Root, Hostname string
	// Services holds the command lines of Windows services, in the form of sc.exe qc.
	Services string
	// AtRest leaves out processes and logs, which tell of the last start and not of the next.
	AtRest bool
}

// ReadLocal reads the machine's usual files, and then those that the programs' flags name.
func ReadLocal(ctx context.Context, files Local, opts Options) snapshot.Reads {
	l := &localFinder{Local: files, seen: map[string]bool{}, whole: true}
	l.addText("the host name", "etc/hostname", files.Hostname)
	l.addText("the Windows services", "services.txt", files.Services)
	if !files.AtRest {
		l.addText(filepath.Join(files.Root, "proc"), "system/ps.txt", l.processes())
	}
	for _, pattern := range localPatterns {
		if files.AtRest && strings.HasPrefix(pattern, "var/log/") {
			continue
		}
		matches, _ := fs.Glob(os.DirFS(files.Root), pattern) // the patterns are valid
		if !strings.Contains(pattern, "*") {
			matches = []string{pattern} // so that a file that may not be looked at is reported
		}
		for _, name := range matches {
			l.add(name, files.Root)
		}
	}
	reads, known := Read(ctx, l.files, opts), len(l.files)
	for _, m := range machine.Machines.ReadIn(reads...) {
		l.follow(m.Kubelet.Command, files.Root)
		l.follow(m.Proxy.Command, append(l.containers, files.Root)...)
	}
	if len(l.files) > known {
		reads = Read(ctx, l.files, opts)
	}
	whole := l.whole && !slices.ContainsFunc(reads, func(read *snapshot.Read) bool { return read.Fatal })
	for _, m := range machine.Machines.ReadIn(reads...) {
		m.Whole = whole
		if m.Kubelet.Command != nil || m.Kubelet.Configs != nil || m.Kubelet.Kubeconfig != nil || m.Proxy.Command != nil ||
			m.UserData != nil {
			m.Titles, m.Local = nil, true
			return reads
		}
	}
	none := &snapshot.Read{Source: NoNode, Format: "other"}
	none.Fail("this machine shows no kubelet and no kube-proxy; run it on a node, as root")
	return append(slices.DeleteFunc(reads, func(read *snapshot.Read) bool { return !read.Fatal }), none)
}

type localFinder struct {
	Local
	files []File
	seen  map[string]bool
	// containers holds the root of each kube-proxy, whose files only its pod has.
	containers []string
	// whole is cleared by a folder that could not be listed.
	whole bool
}

func (l *localFinder) addText(name, at, text string) {
	if text != "" {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		l.files = append(l.files, File{Name: name, Place: &nodefiles.Place{Root: localRoot, Path: at, Certain: true}, Open: open})
	}
}

// add takes a path without its leading slash from the first root that has it.
func (l *localFinder) add(name string, roots ...string) {
	for _, root := range roots {
		onDisk := filepath.Join(root, filepath.FromSlash(name))
		info, err := os.Stat(onDisk)
		if l.seen[name] || errors.Is(err, fs.ErrNotExist) || (err == nil && !info.Mode().IsRegular()) ||
			(err != nil && root != l.Root) {
			continue
		}
		l.seen[name] = true
		open := func() (io.ReadCloser, error) { return os.Open(onDisk) }
		l.files = append(l.files, File{
			Name: onDisk, Place: &nodefiles.Place{Root: localRoot, Path: name, Certain: true, Exact: true}, Open: open,
		})
	}
}

func (l *localFinder) follow(command *machine.CommandLine, roots ...string) {
	relative := func(flag string) string {
		value, _ := command.Last(flag)
		name := strings.ReplaceAll(value.Value, `\`, "/")
		if len(name) > 1 && name[1] == ':' {
			name = name[2:]
		}
		return path.Clean("/" + name)[1:]
	}
	l.add(relative("config"), roots...)
	l.add(relative("kubeconfig"), roots...)
	if dir := relative("config-dir"); dir != "" {
		_ = fs.WalkDir(os.DirFS(l.Root), dir, func(name string, _ fs.DirEntry, err error) error {
			l.whole = l.whole && err == nil
			if path.Ext(name) == ".conf" {
				l.add(name, l.Root)
			}
			return nil // a folder that cannot be listed leaves the drop-ins unknown
		})
	}
}

// processes returns the command lines of the kubelet and kube-proxy, one a line. Only Linux has them as files.
func (l *localFinder) processes() string {
	var lines []string
	names, _ := filepath.Glob(filepath.Join(l.Root, "proc", "[0-9]*", "cmdline")) // the pattern is valid
	for _, name := range names {
		raw, _ := os.ReadFile(name) // the process may have ended
		words := strings.Split(string(raw), "\x00")
		if program := path.Base(words[0]); program == "kubelet" || program == "kube-proxy" {
			lines = append(lines, strings.Join(words, " "))
			if program == "kube-proxy" {
				l.containers = append(l.containers, filepath.Join(filepath.Dir(name), "root"))
			}
		}
	}
	return strings.Join(lines, "\n")
}
