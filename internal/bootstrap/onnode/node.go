// Package onnode makes the machine that it runs on a node of an EKS cluster. It learns the values,
// gives them to the image's own bootstrapper, reads back what that wrote, and corrects it.
package onnode

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kubeseam/kubeseam/internal/bootstrap"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
)

// Options say which machine is to be which cluster's node.
type Options struct {
	Cluster bootstrap.Request
	Kubelet bootstrap.Kubelet
	// Root is a folder that holds the machine's root, or "" for this machine.
	Root string
}

// A Node is a machine, and the values that it is to have.
type Node struct {
	// Values holds each with where it comes from.
	Values fact.EvidenceList

	machine *localMachine
	image   image
	state
	unfinished stage

	self awsapi.Self
	eks  *aws.EKSCluster
	// instance is nil if the node goes by its id, for which EC2 is not asked.
	instance *aws.Instance

	cluster bootstrap.Cluster
	kubelet bootstrap.Kubelet
	name    string
}

// Prepare learns every value, and refuses a node of another name or cluster. It changes nothing.
func Prepare(ctx context.Context, asker *awsapi.Asker, opts Options) (n *Node, err error) {
	n = &Node{kubelet: opts.Kubelet}
	if n.machine, err = openMachine(opts.Root); err != nil {
		return nil, err
	}
	var imageFrom fact.Origin
	if n.image, imageFrom, err = identify(n.machine); err != nil {
		return nil, err
	}
	if n.self, err = asker.Self(ctx); err != nil {
		return nil, err
	}
	if n.eks, err = asker.Cluster(ctx, opts.Cluster.Name); err != nil {
		return nil, err
	}
	if n.cluster, err = opts.Cluster.Resolve(n.eks, asker.Region); err != nil {
		return nil, err
	}
	if err = n.observe(ctx); err != nil {
		return nil, err
	}
	name, err := n.learnName(ctx, asker)
	if err != nil {
		return nil, err
	}
	n.unfinished = stage(strings.TrimSpace(n.machine.read(n.stageFile())))
	n.Values = slices.Concat(fact.EvidenceList{
		fact.Shows("image", string(n.image.family), imageFrom), fact.Shows("instance", n.self.InstanceID, n.self.From), name,
	}, n.cluster.Origins)
	return n, n.refuseOther()
}

func (n *Node) learnName(ctx context.Context, asker *awsapi.Asker) (_ fact.Evidence, err error) {
	scheme := nodename.InstanceID
	from, byID := n.namedByID()
	if !byID {
		if n.instance, err = asker.Instance(ctx, n.self.InstanceID); err != nil {
			return fact.Evidence{}, err
		}
		scheme, from = nodename.PrivateDNS, n.instance.From
	}
	s, h := n.host()
	name, gap := nodename.By(s, h, scheme, "", from).Unpack()
	if gap != nil {
		return fact.Evidence{}, fmt.Errorf("the node's name cannot be told without %s", gap.Needs)
	}
	n.name = name.Text
	if len(content.IsDNS1123Subdomain(n.name)) > 0 {
		return fact.Evidence{}, fmt.Errorf("the node would go by %s, %q, which no Node can have as its name", scheme, n.name)
	}
	return fact.Shows(string(machine.NodeName), n.name, from), nil
}

// namedByID returns what configures the node to go by its instance id, if anything does.
func (n *Node) namedByID() (fact.Origin, bool) {
	if flag, _ := n.files.Kubelet.Command.Last("hostname-override"); flag.Value == n.self.InstanceID {
		provider, _ := n.files.Kubelet.Command.Last("cloud-provider")
		return flag.From, provider.Value != "aws" // the in-tree provider ignores the flag
	}
	var gate machine.Setting
	if n.image.family == images.AL2023 {
		for _, config := range n.nodeConfigs() {
			if config.Settings.Has(machine.NameByInstanceID) {
				gate = config.Settings[machine.NameByInstanceID]
			}
		}
	}
	return gate.From, gate.Value == "true"
}

func (n *Node) refuseOther() error {
	if err := n.otherCluster(); err != nil {
		return fmt.Errorf("this node has joined another cluster: %w; replace the instance", err)
	}
	// After a run that was cut short, a wrong name is the bootstrapper's, and is still to be corrected.
	if n.isSetUp() && n.unfinished == finished {
		if err := n.otherName(); err != nil {
			return fmt.Errorf("this node has joined under another name: %w; a Node cannot be renamed, so replace the instance",
				err)
		}
	}
	return nil
}
