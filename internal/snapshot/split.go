package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Part is the reads that describe one cluster.
type Part struct {
	Name  string // "" if nothing names it
	Reads []*Read

	folders []string // where its Kubernetes files lie
}

// Split sorts reads into clusters. Two clusters show as two EKS or kops
// descriptions, or as two copies of the kubernetes Service with different UIDs.
// Kubernetes objects do not name their cluster, so they go with their folder.
// If want is not empty, it selects one of several clusters, or names the only one.
//
// A read that could be any of several clusters' is given to none, and marked as skipped.
func Split(reads []*Read, want string) ([]Part, error) {
	var objects, account []*Read
	described := map[string][]*Read{}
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
func sortRead(read *Read) (kubernetes, aws *Read, descriptions map[string]*Read) {
	descriptions = map[string]*Read{}
	sideOf := func(kind *Kind) *Read {
		side := &kubernetes
		// The list of access entries does not name its cluster, so it too goes with its folder.
		if (kind.FromAWS() && kind != Principals) || kind == Plans {
			side = &aws
		}
		if *side == nil {
			*side = read.blank()
		}
		return *side
	}
	for kind, records := range read.Records {
		for _, record := range records {
			name := describedCluster(record)
			if name == "" {
				sideOf(kind).Add(kind, record)
				continue
			}
			if descriptions[name] == nil {
				descriptions[name] = read.blank()
			}
			descriptions[name].Add(kind, record)
		}
	}
	for _, list := range read.Lists {
		side := sideOf(list.Kind)
		side.Lists = append(side.Lists, list)
	}
	return kubernetes, aws, descriptions
}

func describedCluster(record Record) string {
	switch r := record.(type) {
	case *EKSCluster:
		return r.ID
	case *NodeGroup:
		return r.Cluster
	case *AccessEntry:
		return r.Cluster
	case *Association:
		return r.Cluster
	case *EntryPolicies:
		return r.Cluster
	case *KopsSpec:
		return r.Name
	case *Plan:
		return r.Cluster
	}
	return ""
}

// fingerprints returns the UIDs of the Service that every cluster makes once, at birth.
func fingerprints(reads []*Read) map[string]bool {
	uids := map[string]bool{}
	for _, service := range RecordsOf[*Service](Services, reads...) {
		if service.Name == "kubernetes" && service.Namespace == "default" && service.UID != "" {
			uids[service.UID] = true
		}
	}
	return uids
}

func pathOf(read *Read) []string { return strings.Split(read.place(), "/") }

// splitByFolder descends until a folder holds one cluster. Strays lie between clusters' folders.
func splitByFolder(reads []*Read, depth int) (parts []Part, strays []*Read) {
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
	children := GroupBy(reads, func(r *Read) []string {
		path := pathOf(r)
		return []string{path[min(depth, len(path)-1)]}
	})
	for _, child := range slices.Sorted(maps.Keys(children)) {
		more, lost := splitByFolder(children[child], depth+1)
		parts, strays = append(parts, more...), append(strays, lost...)
	}
	return parts, strays
}

func (p Part) holds(read *Read) bool {
	source := read.place()
	return slices.ContainsFunc(p.folders, func(folder string) bool { return folder == "" || strings.HasPrefix(source, folder+"/") })
}

// accountReadsOf leaves out AWS files that lie in another cluster's folder, and may be of another account.
func accountReadsOf(part Part, parts []Part, account []*Read) []*Read {
	return slices.DeleteFunc(slices.Clone(account), func(read *Read) bool {
		return len(part.folders) > 0 && !part.holds(read) && slices.ContainsFunc(parts, func(other Part) bool { return other.holds(read) })
	})
}

func nameOf(part Part, parts []Part, account []*Read, described map[string][]*Read) string {
	var beside []string
	for name, reads := range described {
		if slices.ContainsFunc(reads, part.holds) {
			beside = append(beside, name)
		}
	}
	s, _ := build(slices.Concat(onlyKinds(part.Reads, Nodes, Deployments, Services, LogLines), accountReadsOf(part, parts, account)), Options{}, false)
	names, _ := hear(s)
	// A controller's flag can be the very fault, so only the nodes' tags overrule a description.
	if name, ok := names.nodes.most().Get(); ok {
		return name
	}
	if len(beside) == 1 {
		return beside[0]
	}
	return names.verdict(nil, nil).Value()
}

func onlyKinds(reads []*Read, kinds ...*Kind) []*Read {
	var kept []*Read
	for _, read := range reads {
		trimmed := &Read{Records: map[*Kind][]Record{}}
		for _, kind := range kinds {
			trimmed.Records[kind] = read.Records[kind]
		}
		kept = append(kept, trimmed)
	}
	return kept
}

func joinByName(parts []Part, described map[string][]*Read) []Part {
	for _, name := range slices.Sorted(maps.Keys(described)) {
		joined := false
		for i := range parts {
			if parts[i].Name == name {
				parts[i].Reads, joined = append(parts[i].Reads, described[name]...), true
			}
		}
		if !joined {
			parts = append(parts, Part{Name: name, Reads: described[name]})
		}
	}
	return parts
}

// placeStray gives a file to the cluster whose name is in its path.
func placeStray(stray *Read, parts []Part, originals []*Read) {
	var best *Part
	for i := range parts {
		if name := parts[i].Name; name != "" && HasWord(stray.place(), name) && (best == nil || len(name) > len(best.Name)) {
			best = &parts[i]
		}
	}
	if best != nil {
		best.Reads = append(best.Reads, stray)
		return
	}
	for _, read := range originals {
		if read.place() == stray.place() && !read.Fatal {
			read.Status = StatusSkipped
			read.Detail = "the input holds several clusters and this file names none; put it in its cluster's folder"
		}
	}
}

func choose(parts []Part, want string) ([]Part, error) {
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(a.Name, b.Name) })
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
