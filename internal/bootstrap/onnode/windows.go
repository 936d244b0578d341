package onnode

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/bootstrap"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/parse/config"
)

const (
	windowsScript  = "/Program Files/Amazon/EKS/Start-EKSBootstrap.ps1"
	powerShellExe  = "/Windows/System32/WindowsPowerShell/v1.0/powershell.exe"
	serviceControl = "/Windows/System32/sc.exe"

	// A service that is stopped waits for the image's startup task, which first makes the pods' network.
	restartServices = "Get-Service kubelet, kube-proxy | Where-Object Status -ne Stopped | Restart-Service -Force"
)

// powerShell uses -Command, since after -File a value that begins with a dash is taken for a parameter.
func powerShell(script string) []string {
	return []string{powerShellExe, "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command", script}
}

func spellForWindows(command []string) string {
	if command[0] == powerShellExe {
		return command[len(command)-1]
	}
	words := []string{path.Base(command[0])}
	for _, word := range command[1:] {
		if strings.ContainsAny(word, ` "'`) {
			word = bootstrap.PowerShellQuote(word)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

var binaryPath = regexp.MustCompile(`BINARY_PATH_NAME\s*: ([^\r\n]*)`)

// readServices returns the services' command lines by name, and as sc.exe prints them.
func readServices(ctx context.Context, m *localMachine) (byName map[string]string, text string, _ error) {
	const noSuchService, longest = "FAILED 1060", "8192"
	byName = map[string]string{}
	for _, service := range []string{"kubelet", "kube-proxy"} {
		output, err := m.command(ctx, serviceControl, "qc", service, longest).CombinedOutput()
		switch match := binaryPath.FindStringSubmatch(string(output)); {
		case match != nil:
			byName[service], text = strings.TrimSpace(match[1]), text+match[0]+"\n"
		case err == nil:
			return nil, "", fmt.Errorf("sc.exe qc %s printed no BINARY_PATH_NAME", service)
		case !strings.Contains(string(output), noSuchService):
			return nil, "", fmt.Errorf("sc.exe qc %s: %w: %s", service, err, strings.Join(strings.Fields(string(output)), " "))
		}
	}
	return byName, text, nil
}

var (
	comments = regexp.MustCompile(`(?s)<#.*?#>|#[^\n]*`)
	// The first block is the script's own. It may hold attributes, with parentheses two deep.
	parameterBlock = regexp.MustCompile(`(?i)\bparam\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)`)
	variable       = regexp.MustCompile(`\$\w+`)
)

func parametersOf(script string) []string {
	return variable.FindAllString(strings.ToLower(parameterBlock.FindString(comments.ReplaceAllString(script, ""))), -1)
}

// setUpWindows passes only the parameters that the image's script has, since it fails on any other.
func setUpWindows(n *Node) ([]step, error) {
	if n.isSetUp() {
		return nil, nil
	}
	declared := parametersOf(strings.ReplaceAll(n.machine.read(windowsScript), "\x00", "")) // it may be in UTF-16
	call := "& " + bootstrap.PowerShellQuote(n.machine.inside(windowsScript))
	for _, p := range bootstrap.WindowsParameters(n.cluster, n.kubelet, n.name) {
		switch {
		case slices.Contains(declared, "$"+strings.ToLower(p.Name)):
			call += " -" + p.Name + " " + bootstrap.PowerShellQuote(p.Value)
		case p.Name == "EKSClusterName" || p.Name == "KubeletExtraArgs":
			return nil, fmt.Errorf("this image has no known bootstrapper: its %s has no parameter -%s", path.Base(windowsScript),
				p.Name)
		}
	}
	return []step{run(powerShell(call)...)}, nil
}

func correctWindows(n *Node) ([]step, error) {
	steps := slices.Concat(n.correctService("kubelet", n.files.Kubelet.Command),
		n.correctService("kube-proxy", n.files.Proxy.Command))
	if value, known := kubelet.Effective(n.files, machine.ClusterDNS).
		Get(); known && value.Layer != kubelet.Flag &&
		!n.isDNS(value.Text) {
		edits, err := n.correctKubeletConfig()
		if err != nil {
			return nil, err
		}
		steps = append(steps, edits...)
	}
	edits, err := n.correctPlugin()
	return append(steps, edits...), err
}

// correctService changes the command line that Windows keeps for a service.
func (n *Node) correctService(service string, command *machine.CommandLine) []step {
	line := n.services[service]
	if line == "" || command == nil {
		return nil
	}
	var faults []string
	if name, _ := command.Last("hostname-override"); !strings.EqualFold(name.Value, n.name) {
		faults = append(faults, differs(service+" --hostname-override", name.Value, command.From, n.name).Error())
		line = replaceFlag(line, "hostname-override", n.name)
		if line == n.services[service] {
			line += " " + bootstrap.NameFlag + n.name
		}
	}
	if dns, given := kubelet.FromFlags(command, machine.ClusterDNS).Get(); given && !n.isDNS(dns.Text) {
		faults = append(faults, differs(dns.Name, dns.Text, command.From, n.cluster.DNS.String()).Error())
		line = replaceFlag(line, "cluster-dns", n.cluster.DNS.String())
	}
	if len(faults) == 0 {
		return nil
	}
	return []step{{command: []string{serviceControl, "config", service, "binPath=", line}, why: strings.Join(faults, "; ")}}
}

// correctPlugin mends the CNI plugin's own copies of the DNS address and the service range.
func (n *Node) correctPlugin() (steps []step, _ error) {
	names, _ := fs.Glob(os.DirFS(n.machine.Root), "ProgramData/Amazon/EKS/cni/config/vpc-*.conf") // the pattern is valid
	for _, name := range names {
		name = "/" + name
		plugin, err := n.readDocument(name)
		if err != nil {
			return nil, err
		}
		dns, _ := plugin["dns"].(map[string]any)
		has, wanted := config.Text(dns["nameservers"]), n.cluster.DNS.String()
		hasRange, wantedRange := config.Text(plugin["serviceCIDR"]), n.cluster.ServiceRange.String()
		if n.isDNS(has) && hasRange == wantedRange {
			continue
		}
		fault := differs("the CNI plugin's DNS address", has+" in "+hasRange, fact.Origin{Source: n.machine.onDisk(name)},
			wanted+" in "+wantedRange)
		edit, err := n.editDocument(name, fault, func(plugin map[string]any) {
			if dns == nil {
				dns = map[string]any{}
			}
			plugin["serviceCIDR"] = wantedRange
			plugin["dns"] = dns
			dns["nameservers"] = []string{wanted}
		})
		if err != nil {
			return nil, err
		}
		steps = append(steps, edit)
	}
	return steps, nil
}
