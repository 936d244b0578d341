package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These types have no field for a credential, and nothing here starts a plugin.
type (
	kubeconfig struct {
		Current  string         `json:"current-context"`
		Clusters []clusterEntry `json:"clusters"`
		Contexts []contextEntry `json:"contexts"`
		Users    []userEntry    `json:"users"`
	}
	clusterEntry struct {
		Name    string `json:"name"`
		Cluster struct {
			Server     string `json:"server"`
			ServerName string `json:"tls-server-name"`
			Insecure   bool   `json:"insecure-skip-tls-verify"`
			CAPath     string `json:"certificate-authority"`
			CAData     string `json:"certificate-authority-data"`
		} `json:"cluster"`
	}
	contextEntry struct {
		Name    string `json:"name"`
		Context struct {
			Cluster string `json:"cluster"`
			User    string `json:"user"`
		} `json:"context"`
	}
	userEntry struct {
		Name string `json:"name"`
		User struct {
			Certificate string `json:"client-certificate"`
			Exec        struct {
				APIVersion string   `json:"apiVersion"`
				Command    string   `json:"command"`
				Args       []string `json:"args"`
			} `json:"exec"`
		} `json:"user"`
	}
)

// Kubeconfig returns each context of a kubeconfig. One without contexts, such as cluster-info's, has one for each cluster.
func Kubeconfig(raw []byte, from fact.Origin) (contexts []*machine.Kubeconfig, err error) {
	file := new(kubeconfig)
	dropped, err := lenient.Unmarshal(raw, file)
	if err != nil {
		return nil, err
	}
	if len(dropped) > 0 {
		return nil, fmt.Errorf("%s of the kubeconfig has the wrong type", dropped[0].Pointer)
	}
	clusters := xslices.GroupBy(file.Clusters, func(c clusterEntry) string { return c.Name })
	users := xslices.GroupBy(file.Users, func(u userEntry) string { return u.Name })
	if len(file.Contexts) == 0 {
		for _, cluster := range file.Clusters {
			entry := contextEntry{Name: cluster.Name}
			entry.Context.Cluster = cluster.Name
			file.Contexts = append(file.Contexts, entry)
		}
	}
	for _, entry := range file.Contexts {
		for _, cluster := range clusters[entry.Context.Cluster] {
			context := contextOf(cluster, append(users[entry.Context.User], userEntry{})[0], from)
			context.Context, context.Current = entry.Name, entry.Name == file.Current || len(file.Contexts) == 1
			if !context.Server.IsZero() {
				contexts = append(contexts, context)
			}
		}
	}
	return contexts, nil
}

func contextOf(cluster clusterEntry, user userEntry, from fact.Origin) *machine.Kubeconfig {
	in, exec := cluster.Cluster, user.User.Exec
	context := &machine.Kubeconfig{
		Server:      inet.ParseAddress(in.Server, inet.HTTPSPort),
		ServerName:  in.ServerName,
		Unverified:  in.Insecure || strings.HasPrefix(in.Server, "http://"),
		CA:          EncodedAuthority(in.CAData, from),
		CAPath:      in.CAPath,
		ExecVersion: exec.APIVersion,
		From:        from,
		OfKubelet: user.Name == "kubelet" || strings.HasPrefix(user.Name, "system:node:") ||
			strings.Contains(user.User.Certificate, "kubelet-client"),
	}
	Identify(context, cluster.Name, append([]string{exec.Command}, exec.Args...))
	return context
}

var (
	eksARN     = regexp.MustCompile(`^arn:[\w-]+:eks:([\w-]+):(\d+):cluster/(.+)$`)
	eksctlName = regexp.MustCompile(`^([\w-]+)\.([\w-]+)\.eksctl\.io$`)
	roleARN    = regexp.MustCompile(`^arn:[\w-]+:iam::\d+:role/[\w+=,.@/-]+$`)
)

// Identify fills in which EKS cluster a context is for, from its cluster's name and its plugin's command line.
func Identify(context *machine.Kubeconfig, clusterName string, plugin []string) {
	if m := eksARN.FindStringSubmatch(clusterName); m != nil {
		context.Region = m[1]
		context.Account = m[2]
		context.Cluster = m[3]
	} else if m := eksctlName.FindStringSubmatch(clusterName); m != nil {
		context.Cluster, context.Region = m[1], m[2]
	}
	// Other plugins have these options too, and may give them a secret.
	if !isAWSPlugin(plugin) {
		plugin = nil
	}
	context.Cluster = cmp.Or(Argument(plugin, "--cluster-name"), context.Cluster, Argument(plugin, "--cluster-id", "-i"))
	context.Region = cmp.Or(context.Server.EKSRegion(), context.Region, Argument(plugin, "--region"))
	context.Role = roleARN.FindString(Argument(plugin, "--role-arn", "--role", "-r"))
}

func isAWSPlugin(words []string) bool {
	isAuthenticator := slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "authenticator") })
	return slices.Contains(words, "eks") && slices.Contains(words, "get-token") ||
		isAuthenticator && slices.Contains(words, "token")
}

// Argument returns the value of the first of the named options.
func Argument(args []string, names ...string) string {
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
