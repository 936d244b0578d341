package join

import (
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func (j *joiner) print(steps check.Remedy) error {
	_, err := fmt.Fprintln(j.Out, j.hidden.mask(report.Steps(steps, j.Style)))
	return err
}

func (j *joiner) warn(format string, args ...any) {
	_, _ = fmt.Fprintln(j.Err, "kubeseam:",
		report.Plain(j.hidden.mask(fmt.Sprintf(format, args...)))) // there is nowhere else to say it
}

func (j *joiner) discoveryReport() check.Remedy {
	text, first := "Discovery has verified the signature of cluster-info, the CA pin, the certificate and the token.", "typed address"
	if j.discoveryFile != "" {
		text, first = "The API server's certificate and the credentials work with the discovery file.", "address"
	}
	row := func(name, value string) string { return fmt.Sprintf("%-20s%s", name, value) }
	advertised := "unknown, since cluster-info could not be read"
	if !j.advertised.IsZero() {
		advertised = j.advertised.String()
	}
	rows := []string{row(first, j.address.String()), row("advertised address", advertised)}
	if j.serverName != "" {
		rows = append(rows, row("name checked", j.serverName))
	}
	return check.Do(text, xslices.Map(rows, shell.Printed)...)
}

func (j *joiner) planReport() check.Remedy {
	p := j.planIn("FOLDER")
	command := func(args []string) string { return "kubeadm " + shell.Join(args...) }
	files := p.discoveryFile + ", with " + j.address.String() + ", the CA and the credentials"
	if p.configFile != "" {
		files += ", and the JoinConfiguration " + p.configFile
	}
	steps := check.Do("Make a temporary folder that only this user can read, and write " + files + ".")
	if len(p.early) > 0 {
		early := check.Do("Run the first phases:")
		for _, args := range p.early {
			early[0].Commands = append(early[0].Commands, shell.Printed(command(args)))
		}
		steps.Add(early, check.Do(fmt.Sprintf("Put %s into %s, through which kubeadm does the rest.", j.address, adminConf)))
	}
	steps.Add(check.Do("Run kubeadm:", shell.Printed(command(p.last))))
	switch {
	case j.controlPlane:
		steps.Add(check.Do("Let kubeadm turn the kubelet to this node's own API server."))
	case j.serverName != "":
		steps.Add(check.Do(fmt.Sprintf("Put tls-server-name into %s, which the kubelet writes without it.", kubeletConf)))
	}
	steps.Add(check.Do("Remove the folder, and " + bootstrapConf + " if kubeadm has left it."))
	return append(check.Do("This is a dry run, and nothing was written. A join of "+j.nodeName+" would take these steps."),
		numbered(steps)...)
}

func (j *joiner) kubeletReport(address inet.Address) check.Remedy {
	text := fmt.Sprintf("kubelet: joined as %s. It keeps %s", j.nodeName, address)
	switch {
	case address.IsZero():
		return check.Do("kubelet: not joined. The skipped phases left no " + kubeletConf + ".")
	case !address.Is(j.address):
		text = fmt.Sprintf("kubelet: joined as %s. As on any control-plane node, it uses its own API server, %s", j.nodeName,
			address)
	case j.serverName != "":
		text += ", and checks the certificate for " + j.serverName
	}
	if len(j.earlyPhases()) > 0 {
		text += fmt.Sprintf(". %s has %s", adminConf, j.address)
	}
	return check.Do(text + ".")
}

// outlook says what the join itself cannot settle.
func (j *joiner) outlook() check.Remedy {
	steps := j.proxyReport()
	if j.advertised.Is(j.address) {
		return steps
	}
	return steps.Do(strings.Join([]string{
		fmt.Sprintf(
			"Warning: pods still reach the kubernetes Service at the advertised address of each API server, and not at %s.",
			j.address,
		),
		"If this node has no route there, pods that call the API fail, often the network plugin among them. Only a route or a DNAT rule mends that. To list those addresses:",
	}, " "), shell.Format("kubectl -n default get endpointslice kubernetes"))
}

func numbered(steps check.Remedy) check.Remedy {
	for i := range steps {
		steps[i].Text = fmt.Sprintf("%d. %s", i+1, steps[i].Text)
	}
	return steps
}
