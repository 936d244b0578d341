package node

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/prose"
)

// A form is what one bootstrapper needs of user data.
type form struct {
	formats []machine.Format
	// fields holds the required settings under the bootstrapper's own names.
	fields map[machine.Key]string
	advice string
}

var linuxFormats = []machine.Format{machine.ShellScript, machine.Multipart, machine.CloudConfig, machine.NodeConfig}

var forms = map[machine.Bootstrapper]form{
	machine.BootstrapScript: {
		linuxFormats,
		map[machine.Key]string{machine.ClusterName: "the cluster's name"},
		"a shell script that calls /etc/eks/bootstrap.sh with the cluster's name",
	},
	machine.Nodeadm: {linuxFormats, map[machine.Key]string{
		machine.ClusterName: "spec.cluster.name", machine.APIEndpoint: "spec.cluster.apiServerEndpoint",
		machine.ClusterCA: "spec.cluster.certificateAuthority", machine.ServiceRange: "spec.cluster.cidr",
	}, "a NodeConfig with name, apiServerEndpoint, certificateAuthority and cidr under spec.cluster, alone or as a MIME part of type application/node.eks.aws"},
	machine.Bottlerocket: {[]machine.Format{machine.TOML}, map[machine.Key]string{
		machine.ClusterName: "cluster-name", machine.APIEndpoint: "api-server", machine.ClusterCA: "cluster-certificate",
	}, "TOML with cluster-name, api-server and cluster-certificate under [settings.kubernetes]"},
	machine.WindowsScript: {[]machine.Format{machine.PowerShell}, map[machine.Key]string{machine.ClusterName: "-EKSClusterName"},
		"a <powershell> block that calls Start-EKSBootstrap.ps1 with -EKSClusterName"},
}

// A misfit is one way in which user data does not suit its AMI.
type misfit struct{ cause, shown, why, remedy string }

// judgeForm compares user data with what its AMI needs.
func judgeForm(h *hosts.Host, data *machine.UserData) ([]check.Fault, *fact.Gap) {
	image, known := h.Image.Get()
	if !known {
		return nil, h.Image.Gap()
	}
	m, gap := findMisfit(h, data, image)
	if m == nil {
		return nil, gap
	}
	if h.Generated && !h.Next && m.cause != "twice" {
		m.remedy = matchFamily(h, image)
	}
	summary := "These nodes cannot join: their user data does not suit their AMI."
	if m.cause == "twice" {
		summary = "These nodes are bootstrapped twice, so one set of options is lost, and they may not join."
	}
	return []check.Fault{
		{
			Cause:   m.cause,
			Summary: summary,
			Why:     m.why,
			Remedy:  check.Do(m.remedy),
			Evidence: fact.EvidenceList{
				fact.Shows("user data in "+h.Source, m.shown, h.UserData.From()),
				fact.Shows("AMI", image.Label, h.Image.From()),
			},
		},
	}, nil
}

func findMisfit(h *hosts.Host, data *machine.UserData, image images.Image) (*misfit, *fact.Gap) {
	by := image.Family.Bootstrapper()
	needed := forms[by]
	rewrite := fmt.Sprintf("Make the user data in %s %s.", h.Source, needed.advice)
	var own, foreign []*machine.Bootstrap
	sure := 0
	for _, b := range data.Bootstraps {
		switch {
		case b.By == by:
			own = append(own, b)
			if !b.Conditional {
				sure++
			}
		case !b.Conditional:
			foreign = append(foreign, b)
		}
	}
	callsScript := len(foreign) > 0 && foreign[0].By == machine.BootstrapScript
	callsStub := callsScript && image.Family == images.AL2023
	// What could not be followed may hold the right bootstrap.
	hasOnlyForeign := len(foreign) > 0 && len(own) == 0 && h.MergedBy == "" && data.Unseen == ""
	isAmazon := image.Family == images.AL2 || image.Family == images.AL2023
	switch {
	case data.Format == machine.Unrecognised && by != machine.Bottlerocket && h.MergedBy == "":
		return nil, hosts.Unseen(data.Unseen)
	case callsStub && (h.MergedBy != "" || len(own) > 0):
		return &misfit{
			"twice",
			"calls bootstrap.sh",
			"A NodeConfig sets these nodes up. On Amazon Linux 2023 bootstrap.sh only prints an error and fails.",
			"Remove the call from " + h.Source + ", and move its options into a NodeConfig.",
		}, nil
	case callsScript || hasOnlyForeign:
		return &misfit{
			"format",
			"uses " + string(foreign[0].By),
			fmt.Sprintf("%s has no %s. It is set up by %s.", image.Family, foreign[0].By, by),
			rewrite,
		}, nil
	case data.Format != machine.NoUserData && data.Format != machine.Unrecognised &&
		!slices.Contains(needed.formats, data.Format):
		return &misfit{"format", string(data.Format), fmt.Sprintf("%s does not read that format.", image.Family), rewrite}, nil
	case h.MergedBy == "EKS" && isAmazon && data.Format != machine.Multipart && data.Format != machine.NoUserData:
		return &misfit{
			"format",
			string(data.Format),
			"EKS merges its own bootstrap into the user data of a group that pins no AMI, which works only with MIME multipart.",
			"Wrap the user data in " + h.Source + " in a MIME multipart document.",
		}, nil
	case data.Ignored != "" && !by.IsScript() && (len(own) == 0 && h.MergedBy == "" || !data.PassedOver):
		return &misfit{"format", data.Ignored, "The node does not get as far as its settings.", rewrite}, nil
	case by.IsScript() && sure > 0 && h.MergedBy != "":
		return &misfit{"twice", "calls " + string(by), h.MergedBy + " adds a call of its own unless the AMI is a custom one.",
			"Remove the call from " + h.Source + ", or pin an AMI there, so that nothing is added."}, nil
	case sure > 1:
		return &misfit{
			"twice",
			fmt.Sprintf("calls %s %d times", by, sure),
			"Each call writes the kubelet's files again.",
			"Keep one call in " + h.Source + ", with all the options.",
		}, nil
	case h.MergedBy != "":
		return nil, nil
	}
	return findMissing(h, data, image, own, rewrite)
}

// findMissing is for user data that has to bring all that the node needs.
func findMissing(
	h *hosts.Host,
	data *machine.UserData,
	image images.Image,
	own []*machine.Bootstrap,
	rewrite string,
) (*misfit, *fact.Gap) {
	by := image.Family.Bootstrapper()
	var missing []string
	for key, field := range forms[by].fields {
		if !slices.ContainsFunc(own, func(b *machine.Bootstrap) bool { return b.Settings.Has(key) }) {
			missing = append(missing, field)
		}
	}
	slices.Sort(missing)
	isOpen := slices.ContainsFunc(own, func(b *machine.Bootstrap) bool { return b.Open })
	switch {
	case len(missing) == 0:
		return nil, nil
	case data.Unseen != "" || isOpen || data.Edits:
		return nil, hosts.Unseen(cmp.Or(data.Unseen, "works out its bootstrap at boot"))
	case image.Private || h.IsReady():
		return nil, hosts.Unseen("leaves the bootstrap to a private AMI")
	}
	why := "Nothing is merged into the user data of a template that pins an AMI, even one of those made for EKS."
	if len(own) == 0 {
		return &misfit{"missing", string(data.Format) + ", without " + string(by), why, rewrite}, nil
	}
	return &misfit{
		"missing",
		string(by) + " without " + prose.List(missing),
		why,
		"Add " + prose.List(missing) + " to the user data in " + h.Source + ".",
	}, nil
}
