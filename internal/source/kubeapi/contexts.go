package kubeapi

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// IsPattern reports whether a context was given with wildcards.
func IsPattern(context string) bool { return strings.ContainsAny(context, "*?") }

// Match returns the names that a pattern stands for. A * also takes slashes, which the contexts of EKS have.
func Match(pattern string, names []string) []string {
	if slices.Contains(names, pattern) {
		return []string{pattern}
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")))
	return xslices.Filter(names, regexp.MustCompile("^(?s:"+expression+")$").MatchString)
}

// Contexts returns what names and patterns select, sorted. Contexts that reach one server in the same way are one member.
func Contexts(kubeconfig string, patterns []string) (members []*snapshot.Member, _ error) {
	config, err := loadingRules(kubeconfig).Load()
	switch {
	case err != nil:
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	case len(config.Contexts) == 0:
		return nil, errors.New("no kubeconfig with a context was found (set KUBECONFIG or pass --kubeconfig)")
	}
	var names []string
	for _, pattern := range patterns {
		matched := Match(pattern, xslices.SortedKeys(config.Contexts))
		if len(matched) == 0 {
			return nil, noSuchContext(pattern, config)
		}
		names = append(names, matched...)
	}
	for _, name := range xslices.SortedSet(names) {
		isAlike := func(m *snapshot.Member) bool { return areAlike(config, m.Context, name) }
		if member, ok := xslices.Find(members, isAlike); ok {
			member.OtherContexts = append(member.OtherContexts, name)
		} else {
			members = append(members, &snapshot.Member{Context: name})
		}
	}
	return members, nil
}

// areAlike compares the users too. Behind a proxy, it can be the credentials that choose the cluster.
func areAlike(config *clientcmdapi.Config, first, second string) bool {
	a, b := config.Contexts[first], config.Contexts[second]
	return config.Clusters[a.Cluster] != nil && reflect.DeepEqual(config.Clusters[a.Cluster], config.Clusters[b.Cluster]) &&
		reflect.DeepEqual(config.AuthInfos[a.AuthInfo], config.AuthInfos[b.AuthInfo]) && a.Namespace == b.Namespace
}

func noSuchContext(pattern string, config *clientcmdapi.Config) error {
	return fmt.Errorf("no context matches %q; the kubeconfig has %s", pattern, prose.List(xslices.SortedKeys(config.Contexts)))
}
