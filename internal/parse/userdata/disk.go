package userdata

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	dropInFolder      = "/etc/eks/nodeadm.d"
	hostnameFile      = "/etc/hostname"
	kubeletConfigFile = "/etc/kubernetes/kubelet/kubelet-config.json"
)

// kubeletFiles matches the files that decide how the kubelet runs.
var kubeletFiles = regexp.MustCompile(
	`(?i)/etc/eks/(?:bootstrap\.sh|kubelet)|/etc/kubernetes/kubelet|kubelet-config\.json|kubelet\.service|` +
		`kubelet-eks|/etc/(?:default|sysconfig)/kubelet|/var/lib/kubelet/(?:kubeconfig|config\.yaml)|Start-EKSBootstrap|vpc-bridge\.conf`,
)

// A file is text that user data writes, or passes from one command to the next.
type file struct {
	text string
	at   place
	ran  bool
	// overlay, if not nil, makes it the kubelet's configuration with these settings laid over it.
	overlay machine.Settings
}

func (r *reader) put(name string, f file, appends bool) {
	r.Edits = r.Edits || kubeletFiles.MatchString(name)
	r.SetsHostname = r.SetsHostname || name == hostnameFile
	name = path.Clean(name)
	if cmdline.IsComputed(name) {
		r.Edits = r.Edits || strings.HasPrefix(name, dropInFolder)
		return
	}
	if earlier, ok := r.files[name]; ok && appends {
		f = file{text: bounded(earlier.text + f.text), at: place{earlier.at.Origin, false}}
	}
	r.files[name] = f
}

// finishFiles takes up the files that the node reads or runs by itself.
func (r *reader) finishFiles() {
	for name, file := range xslices.InKeyOrder(r.files) {
		switch f := file; {
		case path.Dir(name) == dropInFolder && slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(name)):
			r.addNodeConfigs(f.text, f.at)
		case strings.HasPrefix(name, "/var/lib/cloud/scripts/per-") && !f.ran:
			newShell(r).runText(f)
		case strings.Contains(name, "/systemd/system/") && (strings.Contains(f.text, "ExecStart") || f.text == cmdline.Computed):
			r.unseen("installs a service")
		}
	}
}

func (sh *shellState) computed() file { return file{text: cmdline.Computed, at: sh.at} }

// read returns a file as the user data has written it. Any other is computed.
func (sh *shellState) read(name string) file {
	if f, written := sh.files[path.Clean(name)]; written {
		return f
	}
	return sh.computed()
}

func (sh *shellState) write(name string, f file, appends bool) {
	if sh.branches > 0 {
		f = sh.computed()
	}
	if last := len(sh.Bootstraps) - 1; name == kubeletConfigFile && f.overlay != nil && last >= 0 {
		maps.Copy(sh.Bootstraps[last].KubeletConfig, f.overlay)
		return
	}
	sh.put(name, f, appends)
}

// copies follows cp or mv of a file that the user data wrote, and reports whether it could.
func (sh *shellState) copies(args []string) bool {
	args = xslices.Without(args, func(arg string) bool { return arg == "-f" })
	if len(args) != 2 {
		return false
	}
	f, written := sh.files[path.Clean(args[0])]
	// Without an extension the target may be a folder.
	if !written || path.Ext(args[1]) == "" || path.Ext(args[1]) == ".d" {
		return false
	}
	sh.write(args[1], file{text: f.text, at: f.at, overlay: f.overlay}, false)
	return true
}

func (sh *shellState) input(redirects []*syntax.Redirect, piped file) file {
	for _, r := range redirects {
		switch {
		case r.Op == syntax.WordHdoc:
			return file{text: sh.text(r.Word), at: sh.at}
		case r.Op == syntax.RdrIn:
			return sh.read(sh.text(r.Word))
		case r.Hdoc != nil:
			return file{text: sh.hereDocument(r), at: sh.placeOf(r.Hdoc)}
		}
	}
	return piped
}

// output returns what a command prints, where it only passes text on.
func (sh *shellState) output(words []string, input file) file {
	switch name, args := path.Base(words[0]), words[1:]; {
	case sh.functions[words[0]] != nil:
	case name == "echo" && (len(args) == 0 || !strings.HasPrefix(args[0], "-")):
		return file{text: bounded(strings.Join(args, " ") + "\n"), at: place{input.at.Origin, false}}
	case name == "tee", name == "cat" && len(args) == 0:
		return input
	// eksctl lays its kubeletExtraConfig over the kubelet's file in this way, even when there is none.
	case name == "jq" && len(args) == 4 && slices.Equal(args[:3], []string{"-s", ".[0] * .[1]", kubeletConfigFile}):
		if extra := sh.read(args[3]); !cmdline.IsComputed(extra.text) {
			return file{
				text:    cmdline.Computed,
				at:      extra.at,
				overlay: config.Kubelet(config.Decode([]byte(extra.text)), config.At(extra.at.Origin)),
			}
		}
	}
	return sh.computed()
}

func (sh *shellState) redirect(redirects []*syntax.Redirect, printed file) {
	for _, r := range redirects {
		appends := r.Op == syntax.AppOut || r.Op == syntax.AppAll
		switch {
		case !appends && r.Op != syntax.RdrOut && r.Op != syntax.RdrAll && r.Op.String() != ">|":
		case r.N != nil && r.N.Value != "1":
			sh.write(sh.text(r.Word), sh.computed(), appends)
		default:
			sh.write(sh.text(r.Word), printed, appends)
		}
	}
}
