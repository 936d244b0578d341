package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Part is the reads that describe one cluster.
type Part struct {
	Name  string // "" if nothing names it
	Reads snapshot.Reads

	folders []string // where its Kubernetes files lie
}

func (p Part) holds(read *snapshot.Read) bool {
	source := read.Place()
	return slices.ContainsFunc(p.folders, func(folder string) bool {
		return folder == "" || strings.HasPrefix(source, folder+"/")
	})
}

// Split sorts reads into clusters. Two clusters show as two EKS or kops
// descriptions, or as two copies of the kubernetes Service with different UIDs.
// Kubernetes objects do not name their cluster, so they go with their folder.
// If want is not empty, it selects one of several clusters, or names the only one.
//
// A read that could be any of several clusters' is given to none, and marked as skipped.
func Split(reads snapshot.Reads, want string) ([]Part, error) {
	var objects, account snapshot.Reads
	described := map[string]snapshot.Reads{}
	for _, read := range reads {
		kubernetes, aws, descriptions := sortRead(read)
		if kubernetes != nil {
			objects = append(objects, kubernetes)
		}
		if aws != nil {
			account = append(account, aws)
		}
		for name, description := range descriptions {
			described[name] = append(described[name], description)
		}
	}

	parts, strays := splitByFolder(objects, 0)
	if len(parts) <= 1 && len(described) == 0 {
		return choose(separateForeign([]Part{{Name: want, Reads: reads}}, reads), want)
	}
	for i := range parts {
		parts[i].Name = nameOf(parts[i], parts, account, described)
	}
	parts = joinByName(parts, described)
	for _, stray := range strays {
		placeStray(stray, parts, reads)
	}
	for i := range parts {
		parts[i].Reads = append(parts[i].Reads, accountReadsOf(parts[i], parts, account)...)
	}
	return choose(separateForeign(parts, reads), want)
}

// sortRead parts a read's records by what they belong to: a cluster that they
// do not name, an AWS account, or a cluster that they name.
func sortRead(read *snapshot.Read) (kubernetes, awsSide *snapshot.Read, descriptions map[string]*snapshot.Read) {
	descriptions = map[string]*snapshot.Read{}
	sideOf := func(kind snapshot.Kind) *snapshot.Read {
		side := &kubernetes
		if isOfAccount(kind) {
			side = &awsSide
		}
		if *side == nil {
			*side = read.Blank()
		}
		return *side
	}
	for kind, records := range read.Records {
		side := sync.OnceValue(func() *snapshot.Read { return sideOf(kind) })
		for _, record := range records {
			name := describedCluster(record)
			if name == "" {
				side().Add(kind, record)
				continue
			}
			if descriptions[name] == nil {
				descriptions[name] = read.Blank()
			}
			descriptions[name].Add(kind, record)
		}
	}
	for _, list := range read.Lists {
		side := sideOf(list.Kind)
		side.Lists = append(side.Lists, list)
	}
	return kubernetes, awsSide, descriptions
}

type clusterNamer interface{ ClusterName() string }

func describedCluster(record snapshot.Record) string {
	if r, ok := record.(clusterNamer); ok {
		return r.ClusterName()
	}
	return ""
}

// isOfAccount reports whether records of the kind may serve any cluster in an account, unless they name one.
// The lists of access entries, add-ons and Fargate profiles are one cluster's and do not name it, so they go with their folder.
func isOfAccount(kind snapshot.Kind) bool {
	if kind == aws.AddOns || kind == aws.FargateProfiles {
		return false
	}
	_, namesCluster := kind.NewRecord().(clusterNamer)
	return kind == iac.Plans ||
		(kind.Spec().Source == snapshot.FromAWS && (namesCluster || kind.Spec().Scope != snapshot.InCluster))
}

// fingerprints returns the UIDs of the Service that every cluster makes once, at birth.
func fingerprints(reads snapshot.Reads) map[string]bool {
	uids := map[string]bool{}
	for _, service := range kube.Services.ReadIn(reads...) {
		if service.Name == "kubernetes" && service.Namespace == "default" && service.UID != "" {
			uids[service.UID] = true
		}
	}
	return uids
}

func pathOf(read *snapshot.Read) []string { return strings.Split(read.Place(), "/") }

// splitByFolder descends until a folder holds one cluster. Strays lie between clusters' folders.
func splitByFolder(reads snapshot.Reads, depth int) (parts []Part, strays snapshot.Reads) {
	if len(reads) == 0 {
		return nil, nil
	}
	clusters := len(fingerprints(reads))
	if clusters == 0 && depth > 0 {
		return nil, reads
	}
	if path := pathOf(reads[0]); clusters <= 1 || depth >= len(path) {
		return []Part{{Reads: reads, folders: []string{strings.Join(path[:depth], "/")}}}, nil
	}
	children := xslices.GroupByEach(reads, func(r *snapshot.Read) []string {
		path := pathOf(r)
		return []string{path[min(depth, len(path)-1)]}
	})
	for _, child := range xslices.InKeyOrder(children) {
		more, lost := splitByFolder(child, depth+1)
		parts, strays = append(parts, more...), append(strays, lost...)
	}
	return parts, strays
}

// accountReadsOf leaves out AWS files that lie in another cluster's folder, and may be of another account.
func accountReadsOf(part Part, parts []Part, account snapshot.Reads) snapshot.Reads {
	return xslices.Without(account, func(read *snapshot.Read) bool {
		return len(part.folders) > 0 && !part.holds(read) &&
			slices.ContainsFunc(parts, func(other Part) bool { return other.holds(read) })
	})
}

func nameOf(part Part, parts []Part, account snapshot.Reads, described map[string]snapshot.Reads) string {
	var beside []string
	for name, reads := range described {
		if slices.ContainsFunc(reads, part.holds) {
			beside = append(beside, name)
		}
	}
	s := present(
		slices.Concat(onlyKinds(part.Reads, kube.Nodes, kube.Deployments, kube.Services, logs.Lines),
			accountReadsOf(part, parts, account)),
	)
	names, _ := collectVotes(s)
	// A controller's flag can be the very fault, so only the nodes' tags overrule a description.
	if name, ok := names.nodes.most().Get(); ok {
		return name
	}
	if len(beside) == 1 {
		return beside[0]
	}
	return names.verdict(nil, nil).Or("")
}

func onlyKinds(reads snapshot.Reads, kinds ...snapshot.Kind) (kept snapshot.Reads) {
	for _, read := range reads {
		trimmed := &snapshot.Read{Records: map[snapshot.Kind][]snapshot.Record{}}
		for _, kind := range kinds {
			trimmed.Records[kind] = read.Records[kind]
		}
		kept = append(kept, trimmed)
	}
	return kept
}

func joinByName(parts []Part, described map[string]snapshot.Reads) []Part {
	for name, reads := range xslices.InKeyOrder(described) {
		joined := false
		for i := range parts {
			if parts[i].Name == name {
				parts[i].Reads, joined = append(parts[i].Reads, reads...), true
			}
		}
		if !joined {
			parts = append(parts, Part{Name: name, Reads: reads})
		}
	}
	return parts
}

// placeStray gives a file to the cluster whose name is in its path.
func placeStray(stray *snapshot.Read, parts []Part, originals snapshot.Reads) {
	var best *Part
	for i := range parts {
		if name := parts[i].Name; name != "" && prose.HasWord(stray.Place(), name) &&
			(best == nil || len(name) > len(best.Name)) {
			best = &parts[i]
		}
	}
	if best != nil {
		best.Reads = append(best.Reads, stray)
		return
	}
	for _, read := range originals {
		if read.Place() == stray.Place() && !read.Fatal {
			read.Status = snapshot.StatusSkipped
			read.Detail = "the input holds several clusters and this file names none; put it in its cluster's folder"
		}
	}
}

func choose(parts []Part, want string) ([]Part, error) {
	xslices.SortBy(parts, func(p Part) string { return p.Name })
	if want == "" {
		return parts, nil
	}
	var names []string
	for _, part := range parts {
		if part.Name == want {
			return []Part{part}, nil
		}
		names = append(names, cmp.Or(part.Name, "one without a name"))
	}
	if len(parts) == 1 {
		parts[0].Name = want
		return parts, nil
	}
	return nil, fmt.Errorf("the input holds no cluster named %q; it holds %s", want, strings.Join(names, ", "))
}
