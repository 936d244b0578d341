package nodefiles

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A textKind is a file that is neither JSON nor YAML, known by its path, its content or both.
type textKind struct {
	path, content *regexp.Regexp
	// keywords spare the expression for content on nearly every line.
	keywords []string
	read     func(p *Part, text string)
}

func byPath(pattern string, read func(*Part, string)) textKind {
	return textKind{path: regexp.MustCompile(pattern), read: read}
}

// byLine knows a file by one of its lines, which holds one of the keywords.
func byLine(keywords, pattern string, read func(*Part, string)) textKind {
	return textKind{keywords: strings.Split(keywords, "|"), content: regexp.MustCompile(pattern), read: read}
}

func (k textKind) isIn(head []byte) bool {
	for _, keyword := range k.keywords {
		if !bytes.Contains(head, []byte(keyword)) {
			continue
		}
		for line := range bytes.Lines(head) {
			if bytes.Contains(line, []byte(keyword)) && k.content.Match(line) {
				return true
			}
		}
	}
	return false
}

var textKinds = []textKind{
	byPath(`^etc/hostname$`, oneValue(machine.Hostname)),
	byPath(`(?:^|/)instance-id(?:\.txt)?$`, oneValue(machine.InstanceID)),
	byPath(`(?:^|/)local-ipv4$`, oneValue(machine.OwnAddress)),
	byPath(`(?:^|/)local-hostname$`, oneValue(machine.MetadataHostname)),
	byPath(`(?:^|/)availability-zone(?:\.txt)?$`, oneValue(machine.OwnZone)),
	byPath(`^kernel/uname\.txt$`, finds("node facts", machine.Hostname, `^Linux (\S+)`)),
	byPath(`^system/network/ip\.txt$`, finds("node facts", machine.OwnAddress, `IPv4 Address[ .]*: ([\d.]+)`)),
	byPath(`^system/pkglist\.txt$|^var/lib/dpkg/status$`, readPackages),
	byPath(`^system/ps\.txt$`, readProcesses),
	byPath(`^system/kube(?:let|-proxy)/.*\.csv$`, readEventLog),
	byPath(`^var/snap/kubelet[\w-]*/\w+/args$`, readSnapArgs),
	byPath(`^kubelet/kubelet-eks_service\.txt$`, readSnapSettings),
	byPath(`/systemd/system/kubelet\.service(?:$|\.d/)|^kubelet/kubelet_service\.txt$`, readUnit),
	byPath(
		`^etc/(?:default|sysconfig)/kubelet$|^etc/eks/kubelet/environment$|^etc/kubernetes/kubelet/env$|^etc/(?:eksctl|kubernetes)/[\w-]+\.env$`,
		readVariables,
	),

	byLine("-----BEGIN CERT", `^-----BEGIN CERTIFICATE-----`, func(p *Part, text string) {
		p.addCertificates(config.Certificates([]byte(text)))
	}),
	byLine("BINARY_PATH_NAME|PathName|ImagePath", serviceCommand.String(), readServices),
	byLine("_ARGS=", `^(?:NODEADM_KUBELET|KUBELET_KUBEADM|KUBELET_EXTRA)_ARGS=|^DAEMON_ARGS=.*--kubeconfig`, readVariables),
	byLine("ExecStart=|Environment=", `^ExecStart=\S*/kubelet(?:\s|$)|^Environment=["']?KUBELET_\w*ARGS=`, readUnit),
	byLine(" PID |/kubelet --|/kube-proxy --",
		`^\s*(?:USER|UID) +PID .*(?:COMMAND|CMD)\s*$|^\w+ +\d+ .* \S*/(?:kubelet|kube-proxy) --`, readProcesses),
	byLine("--cluster-dns", `^--cluster-dns[= ]`, readSnapArgs),
	byLine("aws-cli/", `^aws-cli/\d`, finds("package list", machine.CLIVersion, `(?m)^aws-cli/([\d.]+)`)),
}

// TextReader returns what reads the whole of a file with this head, or nil if it is none of a node's text files.
// Content counts only in a file that is no document, since a document can quote any of them.
func (p *Part) TextReader(head []byte, isDocument bool) func(text string) {
	for _, kind := range textKinds {
		if kind.path != nil && kind.path.MatchString(p.Place.Path) || !isDocument && kind.isIn(head) {
			return func(text string) { kind.read(p, strings.ReplaceAll(text, "\r\n", "\n")) }
		}
	}
	return nil
}

var (
	plainValue = regexp.MustCompile(`^[\w.:<>*-]+(?: [\w-]+\.[\w.-]+)*$`)
	comment    = regexp.MustCompile(`(?m)^#.*`)
)

// oneValue passes over anything longer, such as the error page that curl saved in a value's place.
func oneValue(key machine.Key) func(*Part, string) {
	return func(p *Part, text string) {
		text = strings.TrimSpace(comment.ReplaceAllString(text, ""))
		if plainValue.MatchString(text) {
			p.Kind = "node facts"
			p.set(key, text, p.at(1))
		}
	}
}

func finds(kind string, key machine.Key, pattern string) func(*Part, string) {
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
var readPackages = finds(
	"package list",
	machine.CLIVersion,
	`(?m)^(?:[ih]i +awscli +|awscli-(?:2-)?|Package: awscli\nStatus: \w+ ok installed\n(?:.+\n)*?Version: )(?:\d:)?(\d+\.\d+\.\d+)`,
)

func readProcesses(p *Part, text string) {
	for i, line := range strings.Split(text, "\n") {
		if strings.Contains(line, "kube") && p.addCommand(strings.Fields(line), running, p.at(i+1)) {
			p.Kind = "process list"
		}
	}
}

func readSnapArgs(p *Part, text string) {
	command := &machine.CommandLine{From: p.at(0)}
	for i, line := range strings.Split(text, "\n") {
		if !strings.HasPrefix(strings.TrimSpace(line), "--") {
			continue // a comment or a prompt
		}
		command.Append(cmdline.Parse(cmdline.Fields(line), p.at(i+1)))
	}
	p.Kind, p.kubelet = "kubelet arguments", rankedCommand{command, configured}
}

var snapSetting = regexp.MustCompile(`^\s*"?([a-z][a-z0-9-]*)"?(?::\s*|\s+)(.*?),?$`)

// readSnapSettings reads snap get, as a table or as JSON. Each key is a flag, and args holds more.
func readSnapSettings(p *Part, text string) {
	command, extra := &machine.CommandLine{From: p.at(0)}, &machine.CommandLine{}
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
		p.Kind, p.kubelet = "kubelet arguments", rankedCommand{command, configured}
	}
}

var serviceCommand = regexp.MustCompile(`(?i)^[ \t]*(?:BINARY_PATH_NAME|PathName|ImagePath)[ \t]+(?::|REG_\w+)[ \t]*`)

// readServices reads sc.exe qc, reg query and Format-List. The last wraps a long value, and indents the rest to its column.
func readServices(p *Part, text string) {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		label := serviceCommand.FindString(lines[i])
		if label == "" {
			continue
		}
		var command strings.Builder
		command.WriteString(lines[i][len(label):])
		from, indent := p.at(i+1), strings.Repeat(" ", len(label))
		for ; i+1 < len(lines) && strings.HasPrefix(lines[i+1], indent); i++ {
			rest := lines[i+1][len(indent):]
			if strings.HasPrefix(rest, "--") { // the space before it may have been trimmed
				command.WriteByte(' ')
			}
			command.WriteString(rest)
		}
		p.AddService(command.String(), from)
	}
}

var klogTime = regexp.MustCompile(`\b[IWEF](\d{4} \d\d:\d\d:\d\d\.\d+)`)

// readEventLog reads Windows' event log as CSV, which doubles quotes and may have the newest entry first.
func readEventLog(p *Part, text string) {
	type entry struct {
		time, text string
		line       int
	}
	var entries []entry
	for i, line := range strings.Split(text, "\n") {
		if match := klogTime.FindStringSubmatch(line); match != nil {
			entries = append(entries, entry{match[1], strings.ReplaceAll(line, `""`, `"`), i + 1})
		}
	}
	if len(entries) == 0 {
		return
	}
	xslices.SortBy(entries, func(e entry) string { return e.time })
	p.Kind = ""
	p.kubelet = rankedCommand{}
	p.proxy = rankedCommand{}
	p.settings = machine.Settings{} // of reading it in the file's order
	log := Log{Part: p}
	for _, e := range entries {
		log.Add([]byte(e.text), p.at(e.line))
	}
}
