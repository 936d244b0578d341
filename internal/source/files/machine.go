package files

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var userDataName = regexp.MustCompile(`(?i)user[-_]?data[^/\\]*$`)

// readUserData reads the whole file. A script that is not named or placed as user data has to show itself to be some.
func (f *file) readUserData() error {
	whole := f.text.peek(userdata.MaxSize + 1)
	if len(whole) > userdata.MaxSize {
		return skip("a script that is too large to be user data")
	}
	script, line := unpaste(whole)
	data := userdata.File(strings.ReplaceAll(string(script), "\r\n", "\n"), f.at(line))
	isScript := data.Format == machine.ShellScript || data.Format == machine.Multipart || data.Format == machine.PowerShell ||
		data.Format == machine.Unrecognised
	if isScript && len(data.Bootstraps) == 0 && data.Ignored == "" && !userDataName.MatchString(f.Name) {
		return skip("a script in which no call of a bootstrapper was found; if it is user data, put user-data in its name")
	}
	// With no AMI to judge it by, no check would say why the file gave nothing.
	if len(data.Bootstraps) == 0 && data.Ignored != "" {
		f.read.Remark = data.Ignored
	} else if len(data.Bootstraps) == 0 && data.Unseen != "" {
		f.read.Remark = "the user data " + data.Unseen
	}
	f.part.SetUserData(data)
	return f.text.failure()
}

var lastPrompt = regexp.MustCompile(`(?m)^(?:[$%❯]|PS .*>|\[?[\w.-]+@[\w.-]+[: ].*[$#%]) ?\s*\z`)

// unpaste takes off the prompts and the code fence around a text, and returns the line at which the rest begins.
func unpaste(text []byte) (rest []byte, line int) {
	rest = text
	fenced := false
	pasted := false
	for first := range bytes.Lines(text) {
		if len(bytes.TrimSpace(first)) > 0 && !clutter.Match(first) || line > 8 { // a log's lines are clutter too
			break
		}
		fenced, pasted = fenced || isFence(first), pasted || clutter.Match(first)
		rest, line = rest[len(first):], line+1
	}
	if !pasted {
		return text, 1
	}
	if fenced {
		rest, _, _ = bytes.Cut(rest, []byte("\n```"))
	}
	tail := max(0, len(rest)-256)
	if at := lastPrompt.FindIndex(rest[tail:]); at != nil {
		rest = rest[:tail+at[0]]
	}
	return rest, line + 1
}

// settleInMachine keeps the hundreds of files that a root or a bundle has for other
// purposes from filling the report, and from failing the run where they are damaged.
func (f *file) settleInMachine() {
	if f.Named || f.part.Kind != "" || f.read.Yields() || !f.part.InMachine {
		return
	}
	var syntax *lineError
	var limit limitError
	if f.read.Status == snapshot.StatusFailed && !f.shape.familiar && errors.As(f.faults[0], &syntax) &&
		!errors.As(syntax, &limit) {
		f.read.Status, f.read.Fatal = snapshot.StatusSkipped, false
	}
	f.read.Routine = f.read.Status == snapshot.StatusSkipped
}

// finishMachine takes the document if it configures a program of a node, or kubeadm.
func (d *document) finishMachine(apiVersion, kind string) bool {
	members := func() config.Members { return config.Decode(d.raw()) }
	at := func(field string) fact.Origin { return d.at(d.lines[field]) }
	switch {
	case kind == "KubeletConfiguration":
		d.kubeletConfig = config.Kubelet(members(), at)
	case kind == "KubeProxyConfiguration":
		d.proxyConfig = config.Proxy(members(), at)
	case d.members["kubeletconfig"] != nil:
		d.part.SetServed(config.Kubelet(config.Decode(d.members["kubeletconfig"]), config.At(at("kubeletconfig"))))
	case kind == "Config" && d.members["clusters"] != nil:
		d.finishKubeconfig(at("clusters"))
	case config.IsKubeadm(apiVersion):
		d.finishKubeadm()
	case d.members["PathName"] != nil:
		d.part.AddService(d.text("PathName"), at("PathName"))
	case d.text("type") == "vpc-bridge" || d.text("type") == "vpc-shared-eni":
		d.part.SetPluginDNS(config.Text(config.Decode(d.members["dns"])["nameservers"]), at("dns"))
	default:
		return false
	}
	return true
}

func (d *document) finishKubeconfig(from fact.Origin) {
	d.recognise("kubeconfig")
	contexts, err := config.Kubeconfig(d.raw(), from)
	if err != nil {
		d.fault(atLine(d.line, err))
	} else if len(contexts) == 0 {
		d.note("a kubeconfig that names no server")
	} else {
		d.part.SetKubeconfig(contexts)
	}
}

func (d *document) finishKubeadm() {
	d.recognise("kubeadm configuration")
	if d.kubeadm == nil {
		d.kubeadm = &machine.KubeadmConfig{From: d.at(d.line)}
		d.read.Add(machine.KubeadmConfigs, d.kubeadm)
	}
	if err := config.AddKubeadm(d.kubeadm, d.raw(), d.at(d.line)); err != nil {
		if root, treeErr := d.tree(); treeErr == nil {
			err = cmp.Or(joinedPair(root), err)
		}
		d.fault(atLine(d.line, err))
	}
}

// looseService takes an element of a list of Win32_Service objects.
func (f *file) looseService(raw []byte, line int) {
	var service struct{ PathName string }
	if bytes.Contains(raw, []byte("PathName")) && json.Unmarshal(raw, &service, lenient.Syntax) == nil {
		f.part.AddService(service.PathName, f.at(line))
	}
}

// concludeMachine waits for the file's end: beside kubeadm's documents, a configuration is for nodes to come, and no machine's.
func (f *file) concludeMachine() {
	switch {
	case f.kubeadm != nil:
		f.kubeadm.KubeletConfig = f.kubeletConfig
	case f.kubeletConfig != nil:
		f.part.SetKubeletConfig(f.kubeletConfig)
	case f.proxyConfig != nil:
		f.part.SetProxyConfig(f.proxyConfig)
	}
	for _, part := range f.parts {
		if part.Kind != "" {
			f.recognise(part.Kind)
		}
	}
}
