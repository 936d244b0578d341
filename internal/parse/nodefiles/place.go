package nodefiles

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// mirrored matches the paths that only a node's root has.
	mirrored = regexp.MustCompile(
		`(?:^|/)(etc/(?:hostname$|kubernetes/|eks/|eksctl/|systemd/system/kubelet|(?:default|sysconfig)/kubelet[^/]*$)|` +
			`var/(?:lib/(?:kubelet|kube-proxy|cloud|dpkg)/|snap/kubelet|log/(?:pods/|containers/|aws-routed-eni/|(?:kube-proxy|kubelet|cloud-init|messages|syslog)[^/]*$))|run/eks/|` +
			`(?:usr/)?lib/systemd/system/kubelet|(?i:ProgramData)/|(?:latest/)?meta-data/)`,
	)
	// bundled matches those of the EKS log collector, for Linux and for Windows.
	bundled = regexp.MustCompile(
		`(?:^|/)(system/(?:(?:instance-id|ps|pkglist|region|availability-zone)\.txt$|(?:kubelet|kube-proxy|cni|network|eks)/)|` +
			`kernel/uname\.txt$|networking/iptables-save\.txt$|var_log/|nodeadm/nodeadm-|` +
			`kubelet/(?:config\.json|kubelet-config\.json$|kubelet\.log$|kubelet(?:-eks)?_service\.txt$|kubeconfig\.yaml$))`,
	)
	systemFolder = regexp.MustCompile(`(?i)^(?:etc|var|opt|usr|lib|run|srv|home|root|k|ProgramData|Program Files)/`)
	bundleFolder = regexp.MustCompile(`^(?:system|kubelet|kernel|networking|var_log|nodeadm|latest|` +
		`cni|containerd|docker|gpu|ipamd|modinfo|sandbox-image|storage|sysctls)/`)
	logFile = regexp.MustCompile(`^var[_/]log/|^system/eks/|\.log$`)
	// leftover matches what editors, package managers and kubeadm upgrade keep beside the files in use.
	leftover = regexp.MustCompile(`(?:\.(?:bak|backup|old|orig|save|rpmnew|rpmsave|dpkg-[a-z]+)|~)$|^etc/kubernetes/tmp/`)
)

// A Place is where a file lies within what was saved of a machine.
type Place struct {
	// Root is the folder that mirrors the machine, or holds its bundle.
	Root string
	// Path is relative to Root, with slashes.
	Path string
	// Certain is set if the path itself shows a machine. Otherwise Root is only the file's folder.
	Certain bool
	// Exact is set if Path is known to be the file's own on the machine, wherever that is.
	Exact bool
}

// Locate works out a file's place from its name.
func Locate(name string) Place {
	name = filepath.ToSlash(name)
	for _, layout := range []*regexp.Regexp{mirrored, bundled} {
		if match := layout.FindStringSubmatchIndex(name); match != nil {
			return Place{Root: path.Clean(name[:match[2]]), Path: name[match[2]:], Certain: true}
		}
	}
	return Place{Root: path.Dir(name), Path: path.Base(name)}
}

// within returns the file's place under one of roots, if it is in a folder that a machine has.
func (p Place) within(roots map[string]bool) (Place, bool) {
	if p.Certain {
		return p, true
	}
	for root, rest := p.Root, p.Path; ; root, rest = path.Dir(root), path.Base(root)+"/"+rest {
		if roots[root] {
			return Place{
					Root:    root,
					Path:    rest,
					Certain: true,
				}, rest == p.Path || systemFolder.MatchString(rest) ||
					bundleFolder.MatchString(rest)
		}
		if root == path.Dir(root) {
			return p, false
		}
	}
}

// onNode returns the file's own path on the machine, or for a copy its last folder and name.
func (p Place) onNode() string {
	if p.Exact || p.Certain && systemFolder.MatchString(p.Path) {
		return "/" + p.Path
	}
	whole := path.Join(p.Root, p.Path)
	return path.Join(path.Base(path.Dir(whole)), path.Base(whole))
}

// IsManifest reports whether the file is a static pod's, which tells of this machine and proposes nothing.
func (p Place) IsManifest() bool {
	return p.Certain && strings.HasPrefix(p.Path, "etc/kubernetes/manifests/")
}

// IsUserData reports whether the file is user data whatever it holds.
func (p Place) IsUserData() bool {
	base := path.Base(p.Path)
	return base == "user-data" || (p.Certain && base == "user-data.txt")
}

// IsLog reports whether the file is a machine's log, in which a document is only quoted.
func (p Place) IsLog() bool { return p.Certain && logFile.MatchString(p.Path) }

// isLoose reports whether the file lies directly in its root, where only a person puts one.
func (p Place) isLoose() bool { return !strings.Contains(p.Path, "/") }

// Unused says why the machine does not go by the file, or is "".
func (p Place) Unused() string {
	switch {
	case !p.Certain || p.Exact:
	case strings.HasPrefix(p.Path, "var/lib/cloud/") && !p.IsUserData() && path.Base(p.Path) != "instance-id":
		return "a file that cloud-init made from the user data"
	case strings.HasPrefix(p.Path, "var/lib/kubelet/pods/"):
		return "a file of a pod's volume"
	case strings.Contains(p.Path, "meta-data/network/"):
		return "metadata of one network interface"
	case !p.IsLog() && leftover.MatchString(p.Path):
		return "a backup, which the node does not use"
	}
	return ""
}
