package logs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const hostAndPort = `([\w.-]+(?::\d+)?|\[[0-9a-f:.]+\]:\d+)`

var (
	// A token has no port, and so is not taken for the address.
	joinCommand = regexp.MustCompile(`kubeadm join(?: .*?)? ([\w-]+(?:\.[\w-]+)*:\d{1,5}|\[[0-9a-f:.]+\]:\d+)(?:\s|$)`)
	discovery   = regexp.MustCompile(`\[discovery\] .*(?:API Server|equesting info from) "(?:https://)?` + hostAndPort + `"`)
	keptAddress = regexp.MustCompile(
		`endpoint "https://` + hostAndPort + `" in use is different from the endpoint "https://` + hostAndPort + `"`)
	fetchFailed = regexp.MustCompile(
		`Get "?https://` + hostAndPort + `/api/v1/namespaces/kube-system/configmaps/kube(?:adm|let)-config.*?` +
			`(connection refused|no route to host|i/o timeout|network is unreachable|no such host|Client\.Timeout exceeded|context deadline exceeded|x509)`,
	)
	// Other servers' certificates are refused in the same words, so the line has to show a client of the API server.
	nameRefused = regexp.MustCompile(
		`(?:configmaps/(?:cluster-info|kube(?:adm|let)-config)|/api/v1/nodes(?:/[\w.-]+(?:/status)?)?[?"\\:]|Unable to connect to the server).*` +
			`x509: certificate is valid for ([\w.:*, -]+?), not ([\w.:-]*\w)`,
	)
	joinSuccesses = []string{"This node has joined the cluster", "Successfully registered node", "was previously registered"}
	joinKeywords  = append([]string{"[preflight]", "[discovery]", "kubeadm", "kubelet-config", "x509"}, joinSuccesses...)
)

// A JoinLog gathers what the last try in a file says about the API address.
type JoinLog struct {
	join machine.Join
	// command is the address in a line that may be only advice, as kubeadm init prints it.
	command     inet.Address
	commandFrom fact.Origin
	// Began is set once the file shows a run of kubeadm.
	Began bool
}

// Add takes the next line of the file.
func (l *JoinLog) Add(raw []byte, from fact.Origin) {
	line, j := string(raw), &l.join
	holds := func(keyword string) bool { return strings.Contains(line, keyword) }
	if !slices.ContainsFunc(joinKeywords, holds) {
		return
	}
	address := func(text string) inet.Address {
		return inet.ParseAddress(strings.Clone(text), inet.HTTPSPort)
	}
	if match := joinCommand.FindStringSubmatch(strings.ReplaceAll(line, "sha256:", "")); match != nil {
		l.command, l.commandFrom = address(match[1]), from
	}
	if strings.Contains(line, "unning pre-flight checks") {
		*l = JoinLog{join: machine.Join{Typed: l.command, TypedFrom: l.commandFrom, From: from}, Began: true}
	}
	if match := discovery.FindStringSubmatch(line); match != nil {
		j.Typed = address(match[1])
		j.TypedFrom = from
		j.From = from
	}
	if match := keptAddress.FindStringSubmatch(line); match != nil {
		j.Typed = address(match[1])
		j.Published = address(match[2])
		j.TypedFrom = from
		j.From = from
	}
	// kubeadm upgrade and reset fetch the same ConfigMap, without discovery.
	if match := fetchFailed.FindStringSubmatch(line); match != nil &&
		(!j.Typed.IsZero() || strings.Contains(line, "phase preflight")) {
		if j.Published.IsZero() {
			j.Published, j.From = address(match[1]), from
		}
		if match[2] != "x509" {
			j.Unreachable = address(match[1])
			j.Failure = strings.Clone(match[2])
			j.From = from
		}
	}
	if match := nameRefused.FindStringSubmatch(line); match != nil {
		j.Uncovered = strings.Clone(match[2])
		j.Offered = strings.Split(strings.Clone(match[1]), ", ")
		j.From = from
	}
	if date := DateOf(raw); date != "" {
		j.Date = snapshot.Keep(date)
	}
	if slices.ContainsFunc(joinSuccesses, holds) {
		j.Unreachable, j.Uncovered = inet.Address{}, ""
	}
}

// Into adds what the log says to a read.
func (l *JoinLog) Into(read *snapshot.Read) {
	if j := l.join; !j.Typed.IsZero() || !j.Published.IsZero() || j.Uncovered != "" {
		read.Add(machine.Joins, &j)
	}
}
