package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// IsKubeadm reports whether a document is one of kubeadm's own.
func IsKubeadm(apiVersion string) bool { return strings.HasPrefix(apiVersion, "kubeadm.k8s.io/") }

// kubeadmDocument holds the fields in use of every kind and version at once. It has none for a token or a key.
type kubeadmDocument struct {
	Kind                 string
	ControlPlaneEndpoint string
	KubernetesVersion    string
	Networking           struct{ ServiceSubnet, PodSubnet string }
	Discovery            struct {
		BootstrapToken struct{ APIServerEndpoint string }
	}
	NodeRegistration struct {
		KubeletExtraArgs any // a map, or from v1beta4 a list
	}
}

// AddKubeadm adds one document to the configuration of its file.
func AddKubeadm(into *machine.KubeadmConfig, raw []byte, from fact.Origin) error {
	doc := new(kubeadmDocument)
	dropped, err := lenient.Unmarshal(raw, doc, json.MatchCaseInsensitiveNames(true))
	if err != nil {
		return err
	}
	if len(dropped) > 0 {
		return fmt.Errorf("%s of kubeadm's %s has the wrong type", dropped[0].Pointer, doc.Kind)
	}
	into.Endpoint = cmp.Or(inet.ParseAddress(doc.ControlPlaneEndpoint, inet.KubeadmPort), into.Endpoint)
	into.JoinAddress = cmp.Or(inet.ParseAddress(doc.Discovery.BootstrapToken.APIServerEndpoint, inet.HTTPSPort), into.JoinAddress)
	into.Version = cmp.Or(doc.KubernetesVersion, into.Version)
	if doc.Kind == "ClusterConfiguration" {
		into.ServiceRange, into.PodRange = cmp.Or(doc.Networking.ServiceSubnet, "10.96.0.0/12"), doc.Networking.PodSubnet
	}
	if doc.Kind == "InitConfiguration" || doc.Kind == "JoinConfiguration" {
		into.KubeletFlags = extraArgs(doc.NodeRegistration.KubeletExtraArgs, from)
	}
	return nil
}

func extraArgs(args any, from fact.Origin) *machine.CommandLine {
	var words []string
	switch args := args.(type) {
	case map[string]any:
		for name, value := range xslices.InKeyOrder(args) {
			words = append(words, "--"+name+"="+Text(value))
		}
	case []any:
		for _, arg := range args {
			pair, _ := arg.(map[string]any)
			words = append(words, "--"+Text(pair["name"])+"="+Text(pair["value"]))
		}
	}
	return cmdline.Parse(words, from)
}
