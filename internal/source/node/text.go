package node

import (
	"path"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/cmdline"
	"github.com/kubeseam/kubeseam/internal/source/config"
)

// A textKind is a file that is neither JSON nor YAML, known by its path, its content or both.
type textKind struct {
	path, content *regexp.Regexp
	read          func(p *Part, text string)
}

func byPath(pattern string, read func(*Part, string)) textKind {
	return textKind{path: regexp.MustCompile(pattern), read: read}
}

func byContent(pattern string, read func(*Part, string)) textKind {
	return textKind{content: regexp.MustCompile(pattern), read: read}
}

var textKinds = []textKind{
	byPath(`^etc/hostname$`, oneValue(snapshot.Hostname)),
	byPath(`(?:^|/)instance-id(?:\.txt)?$`, oneValue(snapshot.InstanceID)),
	byPath(`(?:^|/)local-ipv4$`, oneValue(snapshot.OwnAddress)),
	byPath(`(?:^|/)local-hostname$`, oneValue(snapshot.MetadataHostname)),
	byPath(`(?:^|/)availability-zone(?:\.txt)?$`, oneValue(snapshot.OwnZone)),
	byPath(`^kernel/uname\.txt$`, finds("node facts", snapshot.Hostname, `^Linux (\S+)`)),
	byPath(`^system/network/ip\.txt$`, finds("node facts", snapshot.OwnAddress, `IPv4 Address[ .]*: ([\d.]+)`)),
	byPath(`^system/pkglist\.txt$|^var/lib/dpkg/status$`, readPackages),
	byPath(`^system/ps\.txt$`, readProcesses),
	byPath(`^var/snap/kubelet[\w-]*/\w+/args$`, readSnapArgs),
	byPath(`^kubelet/kubelet-eks_service\.txt$`, readSnapSettings),
	byPath(`^etc/systemd/system/kubelet\.service|/systemd/system/kubelet\.service|^kubelet/kubelet_service\.txt$`, readUnit),
	byPath(`^etc/(?:default|sysconfig)/kubelet$|^etc/eks/kubelet/environment$|^etc/kubernetes/kubelet/env$|^etc/(?:eksctl|kubernetes)/[\w-]+\.env$`, readVariables),

	byContent(`(?m)^-----BEGIN CERTIFICATE-----`, func(p *Part, text string) { p.addCertificates(config.Certificates([]byte(text))) }),
	byContent(`(?im)^\s*(?:BINARY_PATH_NAME|PathName|ImagePath)\s+(?::|REG_\w+).*kube`, readServices),
	byContent(`(?m)^(?:NODEADM_KUBELET|KUBELET_KUBEADM|KUBELET_EXTRA)_ARGS=|^DAEMON_ARGS=.*--kubeconfig`, readVariables),
	byContent(`(?m)^ExecStart=\S*/kubelet(?:\s|$)|^Environment=["']?KUBELET_\w*ARGS=`, readUnit),
	byContent(`(?m)^\s*(?:USER|UID) +PID .*(?:COMMAND|CMD)\s*$|^\w+ +\d+ .* \S*/(?:kubelet|kube-proxy) --`, readProcesses),
	byContent(`^(?:--.*\n)*--cluster-dns[= ]`, readSnapArgs),
	byContent(`^aws-cli/\d`, finds("package list", snapshot.CLIVersion, `^aws-cli/([\d.]+)`)),
}

// TextReader returns what reads the whole of a file with this head, or nil if it is none of a node's text files.
// Content counts only in a file that is no document, since documents can quote any of them.
func (p *Part) TextReader(head []byte, isDocument bool) func(text string) {
	for _, kind := range textKinds {
		if kind.path != nil && kind.path.MatchString(p.Place.Path) || kind.content != nil && !isDocument && kind.content.Match(head) {
			return func(text string) { kind.read(p, strings.ReplaceAll(text, "\r\n", "\n")) }
		}
	}
	return nil
}

var plainValue = regexp.MustCompile(`^[\w.:<>*-]+(?: [\w-]+\.[\w.-]+)*$`)

// oneValue passes over anything longer, such as the error page that curl saved in a value's place.
func oneValue(key snapshot.Key) func(*Part, string) {
	return func(p *Part, text string) {
		if text = strings.TrimSpace(text); plainValue.MatchString(text) {
			p.Kind = "node facts"
			p.set(key, text, p.at(1))
		}
	}
}

func finds(kind string, key snapshot.Key, pattern string) func(*Part, string) {
	words := regexp.MustCompile(pattern)
	return func(p *Part, text string) {
		if match := words.FindStringSubmatchIndex(text); match != nil {
			p.Kind = kind
			p.set(key, text[match[2]:match[3]], p.at(lineAt(text, match[2])))
		}
	}
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// The forms of dpkg -l, rpm -qa, and dpkg's status file.
var readPackages = finds("package list", snapshot.CLIVersion,
	`(?m)^(?:[ih]i +awscli +|awscli-(?:2-)?|Package: awscli\nStatus: \w+ ok installed\n(?:.+\n)*?Version: )(?:\d:)?(\d+\.\d+\.\d+)`)

func readProcesses(p *Part, text string) {
	for i, line := range strings.Split(text, "\n") {
		if strings.Contains(line, "kube") && p.addCommand(strings.Fields(line), running, p.at(i+1)) {
			p.Kind = "process list"
		}
	}
}

func readSnapArgs(p *Part, text string) {
	command := &snapshot.CommandLine{From: p.at(0)}
	for i, line := range strings.Split(text, "\n") {
		command.Append(cmdline.Parse(cmdline.Fields(line), p.at(i+1)))
	}
	p.Kind, p.kubelet = "kubelet arguments", sighting{command, configured}
}

var snapSetting = regexp.MustCompile(`^\s*"?([a-z][a-z0-9-]*)"?(?::\s*|\s+)(.*?),?$`)

// readSnapSettings reads snap get, as a table or as JSON. Each key is a flag, and args holds more.
func readSnapSettings(p *Part, text string) {
	command, extra := &snapshot.CommandLine{From: p.at(0)}, &snapshot.CommandLine{}
	for i, line := range strings.Split(text, "\n") {
		switch match := snapSetting.FindStringSubmatch(line); {
		case match == nil || match[1] == "error":
		case match[1] == "args":
			extra = cmdline.Parse(cmdline.Fields(strings.Trim(match[2], `"`)), p.at(i+1))
		default:
			command.Flags = append(command.Flags, cmdline.Flag(match[1], strings.Trim(match[2], `"`), p.at(i+1)))
		}
	}
	if command.Append(extra); len(command.Flags) > 0 {
		p.Kind, p.kubelet = "kubelet arguments", sighting{command, configured}
	}
}

// Format-List wraps a long value at any character, and indents what follows to the value's column.
var serviceCommand = regexp.MustCompile(`(?im)^[ \t]*(?:BINARY_PATH_NAME|PathName|ImagePath)[ \t]+(?::|REG_\w+)[ \t]*(.*(?:\n {10,}.*)*)`)

var wrappedLine = regexp.MustCompile(`\n +`)

func readServices(p *Part, text string) {
	for _, match := range serviceCommand.FindAllStringSubmatchIndex(text, -1) {
		p.AddService(wrappedLine.ReplaceAllString(text[match[2]:match[3]], ""), p.at(lineAt(text, match[2])))
	}
}

// revision orders the copies of a snap's data. The link to the current one may not have been saved.
func (p *Part) revision() string {
	name := path.Base(path.Dir(p.Place.Path))
	if !strings.HasPrefix(p.Place.Path, "var/snap/") {
		return ""
	}
	return strings.Repeat("0", max(0, len("current")-len(name))) + name
}
