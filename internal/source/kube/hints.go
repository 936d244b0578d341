package kube

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Hints are what a kubeconfig tells about the AWS side. Any of them may be empty.
type Hints struct {
	Server                            string // without a user or password
	Cluster, Region, Account, Profile string
}

var (
	eksARN     = regexp.MustCompile(`^arn:[\w-]+:eks:([\w-]+):(\d+):cluster/(.+)$`)
	eksctlName = regexp.MustCompile(`^([\w-]+)\.([\w-]+)\.eksctl\.io$`)
	eksHost    = regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:eks\.amazonaws\.com|api\.aws)`)
)

func hintsFrom(config *rest.Config, raw *clientcmdapi.Config, context string) Hints {
	hints := Hints{Server: config.Host}
	if server, err := url.Parse(config.Host); err == nil && server.User != nil {
		server.User = nil
		hints.Server = server.String()
	}
	if current := raw.Contexts[cmp.Or(context, raw.CurrentContext)]; current != nil {
		if m := eksARN.FindStringSubmatch(current.Cluster); m != nil {
			hints.Region, hints.Account, hints.Cluster = m[1], m[2], m[3]
		} else if m := eksctlName.FindStringSubmatch(current.Cluster); m != nil {
			hints.Cluster, hints.Region = m[1], m[2]
		}
	}
	if m := eksHost.FindStringSubmatch(config.Host); m != nil {
		hints.Region = m[1]
	}
	if exec := config.ExecProvider; exec != nil {
		env := map[string]string{}
		for _, variable := range exec.Env {
			env[variable.Name] = variable.Value
		}
		hints.Cluster = cmp.Or(argument(exec.Args, "--cluster-name"), hints.Cluster, argument(exec.Args, "--cluster-id", "-i"))
		hints.Region = cmp.Or(hints.Region, argument(exec.Args, "--region"), env["AWS_REGION"], env["AWS_DEFAULT_REGION"])
		hints.Profile = cmp.Or(argument(exec.Args, "--profile"), env["AWS_PROFILE"])
	}
	return hints
}

func argument(args []string, names ...string) string {
	for i, arg := range args {
		for _, name := range names {
			if value, ok := strings.CutPrefix(arg, name+"="); ok {
				return value
			}
			if arg == name && i+1 < len(args) {
				return args[i+1]
			}
		}
	}
	return ""
}
