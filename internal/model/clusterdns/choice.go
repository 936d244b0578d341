package clusterdns

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{hosts.Needs, kube.DaemonSets, aws.VPCs}

// A Reason is how a node came by its DNS address.
type Reason int

// The values of Reason.
const (
	// Found means that it is in the node's files, and nothing tells how it got there.
	Found Reason = iota
	// SpeltOut means that the bootstrapper's own option gives it, and Overridden that the kubelet's flags or configuration do.
	SpeltOut
	Overridden
	FromRange
	// Asked means that it comes from EKS or the cluster itself, and so is right. Addresses is then empty.
	Asked
	Guessed
	OldCLI
)

// A Choice is the DNS addresses of one node, joined with commas, and the steps that led to them.
type Choice struct {
	Addresses string
	Reason    Reason
	// Place is how evidence speaks of where they stand.
	Place string
	From  fact.Origin
	Steps fact.EvidenceList
	// Or is what the bootstrapper may choose instead, unless what Gap names is read.
	Or  *Choice
	Gap *fact.Gap
}

// The addresses that bootstrappers guess, which are those of the two ranges that EKS picks by default.
const (
	guessInTenNet = "172.20.0.10"
	guessElse     = "10.100.0.10"
)

// Of returns the addresses that a host's kubelet has, or will have.
func Of(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[Choice] {
	predicted := predict(s, h)
	if h.Files == nil {
		return predicted
	}
	value := kubelet.Effective(h.Files, machine.ClusterDNS)
	if !value.IsKnown() && filesContradict(h.Files) {
		return fact.Unknown[Choice](value.Gap())
	}
	// User data tells the flags that the files leave out. Ubuntu's script sets the address as a flag of its own.
	prediction, isPredicted := predicted.Get()
	hasNoFlag := isPredicted && prediction.Reason != Overridden && h.Family() != images.Ubuntu
	var premise fact.EvidenceList
	if !value.IsKnown() && hasNoFlag && !kubelet.Command(h.Files).IsKnown() {
		premise.Show("--cluster-dns in the user data, since the kubelet's flags were not read", "not set", h.UserData.From())
		if t := h.Template; t != nil && t.From != h.UserData.From() { // EKS launches from a copy of it
			premise.Show("--cluster-dns in "+h.Source, "not set", t.From)
		}
		value = kubelet.FromFiles(h.Files, nil, machine.ClusterDNS)
	}
	switch effective, ok := value.Get(); {
	case ok:
		choice := explain(h, Choice{Addresses: effective.Text, Place: effective.Name, From: value.From()}, predicted)
		choice.Steps = slices.Concat(choice.Steps, premise)
		return chosen(choice)
	case isPredicted || h.Files.Kubelet.Command == nil && h.Files.Kubelet.Configs == nil:
		return predicted
	}
	return fact.Unknown[Choice](value.Gap())
}

// filesContradict reports whether a part of a node's files shows an override that user data cannot settle.
func filesContradict(m *machine.Machine) bool {
	values := map[string]bool{}
	for _, file := range m.Kubelet.Configs {
		if setting, has := file.Settings[machine.ClusterDNS]; has {
			values[setting.Value] = true
		}
	}
	return len(values) > 1 || len(m.Kubelet.Command.All("cluster-dns")) > 0
}

// explain takes the reason for an observed address from the prediction that agrees with it.
func explain(h *hosts.Host, choice Choice, predicted fact.Fact[Choice]) Choice {
	if cli, isOld := oldCLI(h); isOld && IsGuess(choice.Addresses) {
		choice.Reason, choice.Steps = OldCLI, fact.EvidenceList{cli}
	}
	prediction, isPredicted := predicted.Get()
	for p := &prediction; isPredicted && p != nil; p = p.Or {
		if p.Addresses == choice.Addresses && p.Reason != Asked {
			choice.Reason, choice.Steps = p.Reason, p.Steps
		}
	}
	return choice
}

// IsGuess reports whether an address is one that a bootstrapper falls back on.
func IsGuess(address string) bool { return address == guessInTenNet || address == guessElse }

// FirstCLI is the first AWS CLI that reports an IPv4 service range. Version 2 does from 2.0.53 at the latest.
const FirstCLI = "1.18.146"

func oldCLI(h *hosts.Host) (fact.Evidence, bool) {
	cli, _ := h.Setting(machine.CLIVersion)
	v := controllers.ParseVersion(cli.Value)
	return fact.Shows(string(machine.CLIVersion), cli.Value, cli.From), !v.AtLeast(1, 18, 146) ||
		(v.AtLeast(2, 0) && !v.AtLeast(2, 0, 52))
}

func predict(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[Choice] {
	found := h.Bootstrap()
	b, ok := found.Get()
	if !ok {
		gap := found.Gap()
		if !h.UserData.IsKnown() && h.Node != nil {
			gap = fact.Need("the kubelets' configuration",
				"pass --probe, which asks a few nodes of each group, or "+machine.HowToRead)
		}
		return fact.Unknown[Choice](gap)
	}
	flag := kubelet.FromFlags(&b.KubeletFlags, machine.ClusterDNS)
	configured := b.KubeletConfig[machine.ClusterDNS]
	switch given, ok := flag.Get(); {
	case ok:
		return chosen(Choice{Addresses: given.Text, Reason: Overridden, Place: "--cluster-dns in " + h.Source, From: flag.From()})
	case !flag.IsAbsent() || b.KubeletFlags.Open:
		return fact.Unknown[Choice](hosts.Unseen("works out the kubelet's flags at boot"))
	case h.Overrides.Text(machine.ClusterDNS) != "":
		return spelt(h, h.Overrides[machine.ClusterDNS], Overridden, "clusterDNS")
	case h.MergedBy == "Karpenter": // its own settings come last, and hold the Service's address
		return chosen(Choice{Reason: Asked, From: b.From})
	case configured.Value != "" || configured.Computed:
		return spelt(h, configured, Overridden, "clusterDNS")
	case b.Settings.Has(machine.DNSAddress):
		return spelt(h, b.Settings[machine.DNSAddress], SpeltOut, "DNS address")
	case b.Open:
		return fact.Unknown[Choice](hosts.Unseen("works out the bootstrap's options at boot"))
	}
	return derive(s, h, b)
}

func chosen(choice Choice) fact.Fact[Choice] { return fact.Known(choice, choice.From) }

func spelt(h *hosts.Host, setting machine.Setting, reason Reason, name string) fact.Fact[Choice] {
	if setting.Computed {
		return fact.Unknown[Choice](hosts.Unseen("works out the DNS address at boot"))
	}
	return chosen(Choice{Addresses: setting.Value, Reason: reason, Place: name + " in " + h.Source, From: setting.From})
}

// derive is for a bootstrap that is not given the address.
func derive(s *snapshot.Snapshot, h *hosts.Host, b *machine.Bootstrap) fact.Fact[Choice] {
	asked := chosen(Choice{Reason: Asked, From: b.From})
	asksEKS := !b.Settings.Has(machine.ClusterCA) || !b.Settings.Has(machine.APIEndpoint)
	hasRange := b.Settings.Has(machine.ServiceRange)
	switch {
	case b.By == machine.BootstrapScript && h.MergedBy == "" && asksEKS:
		return throughCLI(s, h, b) // the reply overwrites a range that was given
	case b.By == machine.WindowsScript && h.MergedBy == "":
		// The script of 2020 guessed even when it knew the range. What today's does is not published.
		if hasRange {
			asked = fromRange(h, b)
		}
		return either(asked, guess(s, h, b, Guessed),
			machine.Machines.Need("the DNS address that the Windows script chose without -DNSClusterIP"))
	case b.Settings.Has(machine.RangeOption) && b.Settings.Text(machine.IPFamily) != "ipv6":
		return throughOption(s, h, b)
	case hasRange:
		return fromRange(h, b)
	case h.MergedBy != "" || h.Specified != nil || b.By == hosts.ByKubeadm ||
		(b.By == machine.Bottlerocket && b.Settings.Has(machine.ClusterName)):
		return asked
	case b.By == machine.BootstrapScript && b.Settings.Text(machine.IPFamily) != "ipv6":
		return guess(s, h, b, Guessed)
	}
	return fact.Unknown[Choice](hosts.Unseen("names no DNS address and no service range"))
}

// fromRange mirrors bootstrap.sh and nodeadm, which work on the text: they replace the last octet, or append an a.
func fromRange(h *hosts.Host, b *machine.Bootstrap) fact.Fact[Choice] {
	given := b.Settings[machine.ServiceRange]
	first, _, _ := strings.Cut(given.Value, ",")
	serviceRange, err := netip.ParsePrefix(first)
	if err != nil {
		return fact.Unknown[Choice](hosts.Unseen("has a service range that is worked out at boot, or redacted"))
	}
	base, _, _ := strings.Cut(first, "/")
	address := base + "a"
	switch {
	case b.By == hosts.ByKubeadm:
		address = Tenth(serviceRange).String()
	case serviceRange.Addr().Is4():
		address = base[:strings.LastIndexByte(base, '.')] + ".10"
	}
	return chosen(Choice{
		Addresses: address, Reason: FromRange, Place: "DNS address that " + string(b.By) + " gives", From: given.From,
		Steps: fact.EvidenceList{fact.Shows("service range in "+h.Source, first, given.From)},
	})
}

// bootstrap.sh got --service-ipv4-cidr with amazon-eks-ami's pull request 2264, which was opened on the first of these days.
// Which of the builds until the second has it is not known.
const rangeOptionProposed, rangeOptionReleased = "20250523", "20250701"

// throughOption is for a range that a script passes over if it is older than the option.
func throughOption(s *snapshot.Snapshot, h *hosts.Host, b *machine.Bootstrap) fact.Fact[Choice] {
	image := h.Image.Or(images.Image{})
	switch {
	case image.Before(rangeOptionProposed):
		return guess(s, h, b, Guessed, fact.Shows("AMI, which is older than --service-ipv4-cidr", image.Label, h.Image.From()))
	case image.Family == images.AL2 && image.Built >= rangeOptionReleased:
		return fromRange(h, b)
	}
	return either(fromRange(h, b), guess(s, h, b, Guessed),
		machine.Machines.Need("whether the AMI's bootstrap.sh knows --service-ipv4-cidr, which it does from mid-2025"))
}

// The first builds of Amazon Linux whose script and CLI both know the service range.
const scriptReadsRange = "20201002"

func throughCLI(s *snapshot.Snapshot, h *hosts.Host, b *machine.Bootstrap) fact.Fact[Choice] {
	asked, image := chosen(Choice{Reason: Asked, From: b.From}), h.Image.Or(images.Image{})
	cli, isOld := oldCLI(h)
	isOldUbuntu := strings.Contains(image.Label, "focal") || strings.Contains(image.Label, "bionic")
	switch {
	case isOld:
		return guess(s, h, b, OldCLI, cli)
	case cli.Value != "" || (image.Family != "" && !isOldUbuntu && !image.Before(scriptReadsRange)):
		return asked
	}
	return either(
		asked,
		guess(s, h, b, OldCLI),
		fact.Need("the version of the AWS CLI on the node, or an AMI that tells it",
			"on the node: aws --version > aws-version.txt 2>&1"),
	)
}

func either(first, second fact.Fact[Choice], gap *fact.Gap) fact.Fact[Choice] {
	choice, firstGap := first.Unpack()
	other, secondGap := second.Unpack()
	if gap := fact.FirstGap(firstGap, secondGap); gap != nil {
		return fact.Unknown[Choice](gap)
	}
	choice.Or, choice.Gap = &other, gap
	return chosen(choice)
}

func isInTenNet(address netip.Addr) bool { return address.Is4() && address.As4()[0] == 10 }

var hasInstanceInTenNet = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return slices.ContainsFunc(hosts.All(s), func(h *hosts.Host) bool {
		return h.Instance != nil && isInTenNet(h.Instance.Address)
	})
})

// guess mirrors the scripts, which ask instance metadata whether any block of the VPC begins with 10.
func guess(s *snapshot.Snapshot, h *hosts.Host, b *machine.Bootstrap, reason Reason, steps ...fact.Evidence) fact.Fact[Choice] {
	choice := Choice{
		Addresses: guessElse,
		Reason:    reason,
		Place:     "DNS address that " + string(b.By) + " guesses",
		From:      b.From,
		Steps:     steps,
	}
	vpc, gap := aws.VPCs.Require(s, s.VPC.Or("")).Unpack()
	if gap == nil {
		if slices.ContainsFunc(vpc.Ranges, func(block netip.Prefix) bool { return isInTenNet(block.Addr()) }) {
			choice.Addresses = guessInTenNet
		}
		return chosen(choice)
	}
	own, _ := h.Setting(machine.OwnAddress)
	address, _ := netip.ParseAddr(own.Value)
	if isInTenNet(address) || hasInstanceInTenNet(s) {
		choice.Addresses = guessInTenNet
		return chosen(choice)
	}
	other := choice
	other.Addresses = guessInTenNet
	choice.Or, choice.Gap = &other, gap
	return chosen(choice)
}
