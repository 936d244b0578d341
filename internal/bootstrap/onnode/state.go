package onnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/files"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A state is what the node's files say, read as check --node reads them.
type state struct {
	reads snapshot.Reads
	files *machine.Machine
	// services holds the command lines of Windows services by name.
	services map[string]string
}

func (n *Node) observe(ctx context.Context) (err error) {
	n.state = state{files: &machine.Machine{Settings: machine.Settings{}}}
	local := n.machine.Local
	if n.image.family == images.Windows {
		if n.services, local.Services, err = readServices(ctx, n.machine); err != nil {
			return err
		}
	}
	for _, read := range files.ReadLocal(ctx, local, files.Options{Progress: func(int) {}}) {
		switch {
		case read.Source == files.NoNode: // a fresh image
		case read.Fatal:
			return fmt.Errorf("read %s: %s", read.Source, read.Detail)
		default:
			n.reads = append(n.reads, read)
		}
	}
	if found := machine.Machines.ReadIn(n.reads...); len(found) > 0 {
		n.files = found[0]
	}
	n.files.Settings[machine.InstanceID] = machine.Setting{Value: n.self.InstanceID, From: n.self.From}
	return nil
}

// Snapshot returns the node's files beside what AWS said, and the reads that it is made of.
func (n *Node) Snapshot() (snapshot.Change, snapshot.Reads) {
	asked := snapshot.LiveRead("AWS", "AWS")
	asked.Add(aws.EKSClusters, n.eks)
	if n.instance != nil {
		asked.Add(aws.Instances, n.instance)
	}
	reads := append(slices.Clone(n.reads), asked)
	return cluster.Build(reads, snapshot.Options{Name: n.cluster.Name}), reads
}

func (n *Node) host() (*snapshot.Snapshot, *hosts.Host) {
	change, _ := n.Snapshot()
	h := hosts.Unread(change.After, subject.Ref{})
	h.Instance, h.Files = n.instance, n.files
	return change.After, h
}

// An image comes with a kubeconfig that has words such as MASTER_ENDPOINT, which its script replaces.
var placeholder = regexp.MustCompile(`^[A-Z]+(?:_[A-Z]+)+$`)

func isFilledIn(config *machine.Kubeconfig) bool {
	return config != nil && !placeholder.MatchString(config.Server.Host)
}

// isSetUp reports whether a bootstrapper has run to its end.
func (n *Node) isSetUp() bool {
	return n.unfinished != bootstrapping && isFilledIn(n.files.Kubelet.Kubeconfig) && kubelet.Command(n.files).IsKnown()
}

func differs(what, has string, from fact.Origin, wanted string) error {
	return fmt.Errorf("%s is %s (%s), and not %s", what, cmp.Or(has, "not set"), from, wanted)
}

// otherCluster says how a kubeconfig of the kubelet is another cluster's, if one is.
func (n *Node) otherCluster() error {
	others := machine.Kubeconfigs.ReadIn(n.reads...)
	for _, config := range append(others, n.files.Kubelet.Kubeconfig) {
		isOurs := func(sum string) bool { return strings.Contains(n.eks.CA.Fingerprints, sum) }
		switch {
		case !isFilledIn(config) || (config != n.files.Kubelet.Kubeconfig && !config.OfKubelet):
		case config.Cluster != "" && config.Cluster != n.cluster.Name && !placeholder.MatchString(config.Cluster):
			return differs("the kubelet's cluster", config.Cluster, config.From, n.cluster.Name)
		case !config.Server.Is(inet.ParseAddress(n.cluster.Endpoint, inet.HTTPSPort)):
			return differs("the kubelet's API endpoint", config.Server.URL(), config.From, n.cluster.Endpoint)
		case config.CA.Fingerprints != "" && !slices.ContainsFunc(strings.Split(config.CA.Fingerprints, ","), isOurs):
			return differs("the SHA-256 of the kubelet's CA", config.CA.Fingerprints, config.CA.From, n.eks.CA.Fingerprints)
		}
	}
	return nil
}

func (n *Node) compareName(what string, found fact.Fact[nodename.Name]) error {
	name, gap := found.Unpack()
	if gap != nil {
		return fmt.Errorf("%s cannot be told without %s", what, gap.Needs)
	}
	if name.Text != n.name {
		return differs(what, name.String(), found.From(), n.name)
	}
	return nil
}

// otherName says how the kubelet's name is not the node's, if it is not.
func (n *Node) otherName() error {
	return n.compareName("the kubelet's name", nodename.Kubelet(n.host()))
}

// isDNS reports whether a list holds the DNS address and no other. Repeats of the kubelet's flag add up.
func (n *Node) isDNS(list string) bool {
	return !slices.ContainsFunc(strings.Split(list, ","), func(text string) bool {
		address, _ := netip.ParseAddr(strings.TrimSpace(text))
		return address != n.cluster.DNS
	})
}

// otherDNS says how the kubelet's DNS address is not the cluster's, if it is not.
func (n *Node) otherDNS() error {
	found := kubelet.Effective(n.files, machine.ClusterDNS)
	value, gap := found.Unpack()
	if gap != nil {
		return fmt.Errorf("the kubelet's DNS address cannot be told without %s", gap.Needs)
	}
	if !n.isDNS(value.Text) {
		return differs("the kubelet's DNS address", value.Text, found.From(), n.cluster.DNS.String())
	}
	return nil
}

// verify returns the first way in which the files are not as they should be.
func (n *Node) verify() error {
	if !isFilledIn(n.files.Kubelet.Kubeconfig) {
		return errors.New("the kubelet has no kubeconfig with an API endpoint")
	}
	var otherProxy error
	if n.image.family == images.Windows {
		otherProxy = errors.New("there is no service kube-proxy")
		if proxies, ok := nodename.Proxies(n.host()).Get(); ok && n.files.Proxy.Command != nil {
			otherProxy = n.compareName("kube-proxy's name", proxies[0].Name)
		}
	}
	return cmp.Or(n.otherCluster(), n.otherName(), n.otherDNS(), otherProxy)
}
