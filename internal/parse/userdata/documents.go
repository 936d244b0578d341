package userdata

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func newBootstrap(by machine.Bootstrapper, from fact.Origin) *machine.Bootstrap {
	return &machine.Bootstrap{By: by, Settings: machine.Settings{}, KubeletConfig: machine.Settings{}, From: from}
}

// An option is a name too, since bootstrap.sh takes one that it does not know for the cluster's.
var plainName = regexp.MustCompile(`^[\w.-]{1,253}$`)

// give keeps as much of a value as checks compare. An empty one counts as not given, as every bootstrapper has it.
func give(b *machine.Bootstrap, key machine.Key, value string, from fact.Origin) {
	value = strings.TrimSpace(value)
	switch {
	case value == "":
		return
	case cmdline.IsComputed(value):
	case key == machine.APIEndpoint:
		value = cmdline.URL(value)
	case key == machine.ClusterCA:
		value = config.EncodedAuthority(value, from).Fingerprints
		if value == "" {
			value = "<no certificate>"
		}
	case key == machine.DNSAddress || key == machine.ServiceRange || key == machine.RangeOption:
		value = cmdline.Addresses(value)
	case !plainName.MatchString(value):
		value = cmdline.Withheld
	}
	b.Settings[key] = cmdline.Setting(value, from)
}

func object(members config.Members, path ...string) config.Members {
	for _, name := range path {
		members, _ = members[name].(map[string]any)
	}
	return members
}

// addNodeConfigs merges documents as nodeadm does: later values win, and flags add up.
func (r *reader) addNodeConfigs(text string, at place) {
	documents, err := config.Documents(text)
	refuse := func(reason string) {
		if cmdline.IsComputed(text) { // what is missing may be what the boot fills in
			r.lose("gives nodeadm a file that is fetched or made at boot")
		} else {
			r.Ignored, r.PassedOver = reason, false
		}
	}
	if err != nil {
		refuse("its NodeConfig has " + err.Error())
	}
	locate := func(field string) fact.Origin { return at.of(text, field).Origin }
	for _, raw := range documents {
		members := config.Decode(raw)
		if members["kind"] != "NodeConfig" || members["apiVersion"] != "node.eks.aws/v1alpha1" {
			refuse("its NodeConfig lacks kind: NodeConfig or apiVersion: node.eks.aws/v1alpha1")
			continue
		}
		if !r.spend(len(text) / bytesPerStep) {
			return
		}
		if r.nodeConfig == nil {
			r.nodeConfig = newBootstrap(machine.Nodeadm, at.Origin)
		}
		b, spec := r.nodeConfig, object(members, "spec")
		for field, key := range map[string]machine.Key{
			"name": machine.ClusterName, "apiServerEndpoint": machine.APIEndpoint,
			"certificateAuthority": machine.ClusterCA, "cidr": machine.ServiceRange,
		} {
			give(b, key, config.Text(object(spec, "cluster")[field]), locate(field))
		}
		give(b, machine.NameByInstanceID, config.Text(object(spec, "featureGates")["InstanceIdNodeName"]),
			locate("InstanceIdNodeName"))
		maps.Copy(b.KubeletConfig, config.Kubelet(object(spec, "kubelet", "config"), locate))
		for _, section := range []any{members["spec"], spec["cluster"], spec["kubelet"], object(spec, "kubelet")["config"], object(spec, "kubelet")["flags"]} {
			if whole, _ := section.(string); cmdline.IsComputed(whole) {
				r.lose("gives nodeadm a file that is fetched or made at boot")
			}
		}
		flags, _ := object(spec, "kubelet")["flags"].([]any)
		var words []string
		for _, flag := range flags {
			words = append(words, cmdline.Fields(config.Text(flag))...)
		}
		b.KubeletFlags.Append(cmdline.Parse(words, locate("flags")))
	}
}

func (r *reader) bottlerocket(text string, at place) {
	var members config.Members
	if err := toml.Unmarshal([]byte(text), &members); err != nil {
		r.Ignored = "its TOML does not parse" // the library's words quote the text
		var syntax *toml.DecodeError
		if errors.As(err, &syntax) {
			line, _ := syntax.Position()
			r.Ignored += " at line " + strconv.Itoa(line)
		}
		return
	}
	b, settings := newBootstrap(machine.Bottlerocket, at.Origin), object(members, "settings", "kubernetes")
	locate := func(field string) fact.Origin { return at.of(text, field).Origin }
	for field, key := range map[string]machine.Key{
		"cluster-name": machine.ClusterName, "api-server": machine.APIEndpoint, "cluster-certificate": machine.ClusterCA,
		"cluster-dns-ip": machine.DNSAddress, "hostname-override": machine.NodeName,
	} {
		give(b, key, config.Text(settings[field]), locate(field))
	}
	if settings["hostname-override-source"] == "instance-id" {
		give(b, machine.NameByInstanceID, "true", locate("hostname-override-source"))
	}
	if pods, ok := settings["max-pods"].(int64); ok {
		b.KubeletConfig[machine.MaxPods] = machine.Setting{Value: fmt.Sprint(pods), From: locate("max-pods")}
	}
	if labels := object(settings, "node-labels"); len(labels) > 0 {
		var pairs []string
		for key, value := range xslices.InKeyOrder(labels) {
			pairs = append(pairs, key+"="+fmt.Sprint(value))
		}
		b.KubeletFlags.Flags = append(b.KubeletFlags.Flags,
			cmdline.Flag("node-labels", strings.Join(pairs, ","), locate("node-labels")))
	}
	if len(object(members, "settings", "bootstrap-containers"))+len(object(members, "settings", "bootstrap-commands")) > 0 {
		r.unseen("has bootstrap containers or commands, which can change any setting")
	}
	r.SetsHostname = object(members, "settings", "network")["hostname"] != nil
	r.Bootstraps = append(r.Bootstraps, b)
}
