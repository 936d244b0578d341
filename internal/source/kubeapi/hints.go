package kubeapi

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/config"
)

// Hints are what a kubeconfig tells about the AWS side. Any of them may be empty.
type Hints struct {
	Server                            string // without a user or password
	Cluster, Region, Account, Profile string
	// Role is the one that the credential plugin assumes.
	Role string
}

// contextOf returns the context that the client was made from.
func contextOf(client *rest.Config, raw *clientcmdapi.Config, name string) *machine.Kubeconfig {
	context := &machine.Kubeconfig{
		Current: true, Server: inet.ParseAddress(client.Host, inet.HTTPSPort), ServerName: client.ServerName,
		Unverified: client.Insecure || strings.HasPrefix(client.Host, "http://"),
	}
	var cluster string
	name = cmp.Or(name, raw.CurrentContext)
	if raw.Contexts[name] != nil {
		context.Context, cluster = name, raw.Contexts[name].Cluster
		context.From = fact.Origin{Source: raw.Contexts[name].LocationOfOrigin, Live: true}
	}
	trusted := client.CAData
	if len(trusted) == 0 && client.CAFile != "" {
		trusted, _ = os.ReadFile(client.CAFile) // making the client has read it already
	}
	context.CA = config.Authority(config.Certificates(trusted), context.From)
	var plugin []string
	if exec := client.ExecProvider; exec != nil {
		plugin, context.ExecVersion = append([]string{exec.Command}, exec.Args...), exec.APIVersion
	}
	config.Identify(context, cluster, plugin)
	return context
}

// A server may lack its scheme, and a password may hold what a URL does not allow.
var userInfo = regexp.MustCompile(`^(\w+://)?.*@`)

func hintsFrom(client *rest.Config, context *machine.Kubeconfig) Hints {
	hints := Hints{
		Server:  userInfo.ReplaceAllString(client.Host, "$1"),
		Cluster: context.Cluster,
		Region:  context.Region,
		Account: context.Account,
		Role:    context.Role,
	}
	if exec := client.ExecProvider; exec != nil {
		env := map[string]string{}
		for _, variable := range exec.Env {
			env[variable.Name] = variable.Value
		}
		hints.Region = cmp.Or(hints.Region, env["AWS_REGION"], env["AWS_DEFAULT_REGION"])
		hints.Profile = cmp.Or(config.Argument(exec.Args, "--profile"), env["AWS_PROFILE"])
	}
	return hints
}
