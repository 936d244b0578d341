package userdata

import (
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

func valueOf(s machine.Setting) string {
	if s.Computed {
		return "?"
	}
	return s.Value
}

// summary puts all that was kept on one line. A question mark is a computed value.
func summary(data *machine.UserData) string {
	var words []string
	note := func(is bool, word string) {
		if is {
			words = append(words, word)
		}
	}
	short := map[machine.Key]string{
		machine.ClusterName:      "name",
		machine.APIEndpoint:      "api",
		machine.ClusterCA:        "ca",
		machine.DNSAddress:       "dns",
		machine.ServiceRange:     "range",
		machine.RangeOption:      "rangeOption",
		machine.StrayWord:        "stray",
		machine.NameByInstanceID: "byID",
		machine.ClusterDNS:       "clusterDNS",
		machine.MaxPods:          "maxPods",
	}
	for _, b := range data.Bootstraps {
		for _, settings := range []machine.Settings{b.Settings, b.KubeletConfig} {
			named := map[string]string{}
			for key, setting := range settings {
				named[short[key]] = valueOf(setting)
			}
			for _, name := range slices.Sorted(maps.Keys(named)) {
				words = append(words, name+"="+named[name])
			}
		}
		for _, flag := range slices.Concat(b.KubeletFlags.Flags, b.ProxyFlags.Flags) {
			words = append(words, "--"+flag.Name+"="+valueOf(flag.Setting))
		}
		note(b.Open || b.KubeletFlags.Open, "open")
		note(b.Conditional, "conditional")
	}
	note(data.Unseen != "", "unseen")
	note(data.Edits, "edits")
	note(data.SetsHostname, "hostname")
	note(data.Ignored != "", "ignored")
	return strings.Join(words, " ")
}

func read(text string) *machine.UserData {
	return File(text, fact.Origin{Source: "user-data", Line: 1})
}

type example struct{ name, text, want string }

func expect(t *testing.T, frame string, examples []example) {
	t.Helper()
	for _, e := range examples {
		if got := summary(read(fmt.Sprintf(frame, e.text))); got != e.want {
			t.Errorf("%s:\n got %s\nwant %s", e.name, got, e.want)
		}
	}
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func gzipped(t testing.TB, text string) string {
	t.Helper()
	var out strings.Builder
	writer := gzip.NewWriter(&out)
	_, err := io.WriteString(writer, text)
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// multipartOf takes types and contents in turn.
func multipartOf(pairs ...string) string {
	text := "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n"
	for pair := range slices.Chunk(pairs, 2) {
		text += "--//\nContent-Type: " + pair[0] + "\n\n" + pair[1] + "\n"
	}
	return text + "--//--\n"
}

const (
	script           = "#!/bin/bash\n/etc/eks/bootstrap.sh prod --dns-cluster-ip 10.0.0.10\n"
	nodeConfigHeader = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"
	nodeConfig       = nodeConfigHeader + "spec:\n  cluster: {name: prod, cidr: 10.0.0.0/16}\n"
	settings         = "[settings.kubernetes]\ncluster-name = 'prod'\ncluster-dns-ip = '10.0.0.10'\n"
	windows          = "<powershell>\n& 'C:\\EKS\\Start-EKSBootstrap.ps1' -EKSClusterName prod -DNSClusterIP 10.0.0.10\n</powershell>\n"
	cloudConfig      = "#cloud-config\nruncmd:\n- [/etc/eks/bootstrap.sh, prod, --dns-cluster-ip, 10.0.0.10]\n"
)

var everyFormat = map[machine.Format]string{
	machine.ShellScript: script, machine.NodeConfig: nodeConfig, machine.TOML: settings, machine.PowerShell: windows,
	machine.CloudConfig: cloudConfig, machine.Multipart: multipartOf("text/x-shellscript", script),
}

func TestEveryFormatInEveryEncoding(t *testing.T) {
	for format, plain := range everyFormat {
		want := summary(read(plain))
		for name, text := range map[string]string{
			"plain": plain, "base64": encoded(plain) + "\n", "base64 twice": encoded(encoded(plain)),
			"gzip in base64": encoded(gzipped(t, plain)), "CRLF": strings.ReplaceAll(plain, "\n", "\r\n"),
		} {
			data := Embedded(text, fact.Origin{})
			if got := summary(data); got != want || !strings.Contains(got, "name=prod") || data.Format != format ||
				!Recognise([]byte(text)) {
				t.Errorf("%s as %s: got %q in %s", format, name, got, data.Format)
			}
		}
	}
}

func TestOtherFilesAreNotTakenForUserData(t *testing.T) {
	for _, text := range []string{
		"[settings]\nprofile = black\n",
		"Content-Type: application/json\n\n{}",
		"kind: EC2NodeClass\nspec:\n  userData: |\n    apiVersion: node.eks.aws/v1alpha1\n",
		"i-0123456789abcdef0",
		encoded("just words"),
	} {
		if Recognise([]byte(text)) {
			t.Errorf("recognised %q", text)
		}
	}
}

func TestASettingKnowsItsLine(t *testing.T) {
	for text, want := range map[string]int{
		script: 2, settings: 2, windows: 2, nodeConfig: 4, multipartOf("text/x-shellscript", script): 8,
		encoded(script): 1, "#!/bin/sh\ncat > /run.sh <<EOF\n" + script + "EOF\nsh /run.sh": 4,
	} {
		if got := read(text).Bootstraps[0].Settings[machine.ClusterName].From.Line; got != want {
			t.Errorf("line %d, want %d in\n%s", got, want, text)
		}
	}
}

func TestMultipart(t *testing.T) {
	later := nodeConfigHeader + "spec:\n  cluster: {name: later}\n  kubelet: {config: {maxPods: 9}, flags: [--max-pods=8]}\n"
	expect(t, "%s", []example{
		{
			"later parts win",
			multipartOf(nodeConfigType, nodeConfig, nodeConfigType, later),
			"name=later range=10.0.0.0/16 maxPods=9 --max-pods=8",
		},
		{"an encoded part", multipartOf(nodeConfigType, encoded(gzipped(t, nodeConfig))), "name=prod range=10.0.0.0/16"},
		{"the wrong type", multipartOf("text/plain", nodeConfig), "ignored"},
		{"a cloud-config part", multipartOf("text/cloud-config", cloudConfig), "dns=10.0.0.10 name=prod"},
		{
			"no last boundary",
			strings.TrimSuffix(multipartOf("text/x-shellscript", script), "--//--\n"),
			"dns=10.0.0.10 name=prod unseen",
		},
		{
			"a part that hides later ones",
			strings.Replace(multipartOf(nodeConfigType, nodeConfig, "x", later), "x\n\n", "x\n!\n", 1),
			"name=prod range=10.0.0.0/16 unseen edits",
		},
		{"an include", multipartOf("text/x-include-url", "https://example.com/join"), "unseen"},
	})
}

func TestCloudConfig(t *testing.T) {
	writes := func(fields string) string { return "\nwrite_files:\n- {" + fields + "}\n" }
	expect(t, "#cloud-config%s", []example{
		{"commands share one shell", "\nruncmd: [N=prod, /etc/eks/bootstrap.sh $N]", "name=prod"},
		{
			"an encoded script",
			writes("path: /j.sh, encoding: gz+b64, content: "+encoded(gzipped(t, script))) + "runcmd: [/j.sh]",
			"dns=10.0.0.10 name=prod",
		},
		{"a script that nothing runs", writes("path: /j.sh, encoding: b64, content: " + encoded(script)), ""},
		{
			"a script that cloud-init runs",
			writes("path: /var/lib/cloud/scripts/per-instance/j, encoding: b64, content: " + encoded(script)),
			"dns=10.0.0.10 name=prod",
		},
		{
			"a binary drop-in",
			writes("path: /etc/eks/nodeadm.d/a.yaml, encoding: gzip, content: !!binary " + encoded(gzipped(t, nodeConfig))),
			"unseen edits",
		},
		{"a fetched script", writes("path: /j.sh, source: {uri: 'https://example.com'}") + "runcmd: [/j.sh]", "unseen"},
		{"a host name", "\nfqdn: a.example", "hostname"},
		{"an archive", "-archive\n- content: x", "unseen"},
		{"invalid YAML", "\nruncmd: [", "unseen"},
	})
}

func TestNodeConfigAndTOML(t *testing.T) {
	expect(t, "%s", []example{
		{
			"JSON",
			`{"kind":"NodeConfig","apiVersion":"node.eks.aws/v1alpha1","spec":{"featureGates":{"InstanceIdNodeName":true}}}`,
			"byID=true",
		},
		{"a misspelt key vanishes", nodeConfigHeader + "spec: {cluster: {Cidr: 10.0.0.0/16}}", ""},
		{"labels", nodeConfigHeader + `spec: {kubelet: {flags: ['--node-labels="a=1,b=2"']}}`, "--node-labels=a=1,b=2"},
		{"no kind", "apiVersion: node.eks.aws/v1alpha1\nspec: {}", "ignored"},
		{"invalid YAML", nodeConfigHeader + "spec: {", "ignored"},
		{
			"quoted keys and a list",
			"[settings.kubernetes]\n\"cluster-dns-ip\" = [\"10.0.0.10\", \"169.254.20.10\"]\nmax-pods = 29",
			"dns=10.0.0.10,169.254.20.10 maxPods=29",
		},
		{
			"dotted keys",
			"settings.kubernetes.hostname-override-source = 'instance-id'\nsettings.network.hostname = 'a'",
			"byID=true hostname",
		},
		{"a table twice", settings + settings, "ignored"},
		{
			"a bootstrap container",
			settings + "[settings.bootstrap-containers.a]\nmode = 'once'",
			"dns=10.0.0.10 name=prod unseen",
		},
	})
}

func TestPowerShell(t *testing.T) {
	const call = "& 'C:\\Start-EKSBootstrap.ps1' "
	expect(t, "<powershell>\n%s\n</powershell>\n<persist>true</persist>", []example{
		{"through typed variables", `[string]$Dir = "$env:ProgramFiles\Amazon\EKS"
			[string]$Name = 'Start-EKSBootstrap.ps1'
			[string]$File = "$Dir\$Name"
			& $File -EKSClusterName "prod" -DNSClusterIP 10.0.0.10 3>&1 4>&1 5>&1 6>&1
			$LastError = if ($?) { 0 } else { $Error[0].Exception.HResult }`, "dns=10.0.0.10 name=prod"},
		{
			"extra arguments",
			call + `-KubeletExtraArgs '--node-labels="a=1,b=2" --max-pods=9' -KubeProxyExtraArgs "--hostname-override=$name"`,
			"--node-labels=a=1,b=2 --max-pods=9 --hostname-override=?",
		},
		{
			"continued lines and comments",
			"<# & x #>\n" + call + "`\n -eksclustername:\"prod\" # -DNSClusterIP 10.0.0.10",
			"name=prod",
		},
		{"braces and scopes", "$a = 'old'; ${A} = 'new'; $script:b = \"${a}er\"\n" + call + "-EKSClusterName $b", "name=newer"},
		{"a command's output", "$ip = Get-Content x\n" + call + "-DNSClusterIP $ip", "dns=?"},
		{"a subexpression in a word", call + "-DNSClusterIP 10.0.$(Get-X).10", "dns=?"},
		{
			"quotes in a subexpression",
			call + `-KubeletExtraArgs "--hostname-override=$(Get-X "a b")" -EKSClusterName prod`,
			"name=prod --hostname-override=?",
		},
		{"a branch", "$ip = '10.0.0.10'\nif ($x) { $ip = '10.1.0.10' }\n" + call + "-DNSClusterIP $ip", "dns=?"},
		{"a call in a branch", "if ($x) { " + call + "-EKSClusterName prod }", "name=prod conditional"},
		{"splatting", call + "@options", "open"},
		{"a fetched script", "Invoke-WebRequest https://example.com | Invoke-Expression", "unseen"},
		{"an open quote", call + "-EKSClusterName 'prod", "unseen edits"},
	})
}
