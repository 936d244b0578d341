package snapshot

import (
	"iter"
	"strings"
)

// IgnoreKey is the annotation or tag that accepts findings on its object.
const IgnoreKey = "kubeseam.io/ignore"

// OnlyIgnoreKey is for the kinds whose other annotations or tags nothing reads.
func OnlyIgnoreKey(all map[string]string) map[string]string {
	if value, isSet := all[IgnoreKey]; isSet {
		return map[string]string{IgnoreKey: value}
	}
	return nil
}

// A subjectTable is a table of Kubernetes objects that findings can be about.
type subjectTable struct {
	metas  func(*Snapshot) []*Meta
	misses func(s *Snapshot, key string) bool
}

// The word is what the subjects begin with.
var subjectTables = []struct {
	word string
	subjectTable
}{
	{"node", subjectsIn(NodesOf)}, {"pod", subjectsIn(PodsOf)}, {"service", subjectsIn(ServicesOf)}, {"ingress", subjectsIn(IngressesOf)},
	{"deployment", subjectsIn(DeploymentsOf)}, {"daemonset", subjectsIn(DaemonSetsOf)}, {"serviceaccount", subjectsIn(ServiceAccountsOf)},
	{"configmap", subjectsIn(ConfigMapsOf)}, {"apiservice", subjectsIn(APIServicesOf)},
	{"mutatingwebhookconfiguration", subjectsIn(MutatingWebhooksOf)}, {"validatingwebhookconfiguration", subjectsIn(ValidatingWebhooksOf)},
	{"persistentvolume", subjectsIn(VolumesOf)}, {"persistentvolumeclaim", subjectsIn(ClaimsOf)}, {"storageclass", subjectsIn(StorageClassesOf)},
	{"nodepool", subjectsIn(NodePoolsOf)}, {"ec2nodeclass", subjectsIn(NodeClassesOf)},
	{"certificate", subjectsIn(ManagedCertificatesOf)}, {"challenge", subjectsIn(ChallengesOf)},
	{"issuer", subjectsIn(IssuersOf)}, {"clusterissuer", subjectsIn(ClusterIssuersOf)},
}

func subjectsIn[T Object](table func(*Snapshot) *Table[T]) subjectTable {
	return subjectTable{
		metas: func(s *Snapshot) (metas []*Meta) {
			for _, object := range table(s).Seen() {
				metas = append(metas, object.Metadata())
			}
			return metas
		},
		misses: func(s *Snapshot, key string) bool { return table(s).Get(key).Gap() != nil },
	}
}

// SubjectObjects yields the Kubernetes objects that findings can be about, with the word that their subjects begin with.
func SubjectObjects(s *Snapshot) iter.Seq2[string, []*Meta] {
	return func(yield func(string, []*Meta) bool) {
		for _, table := range subjectTables {
			if !yield(table.word, table.metas(s)) {
				return
			}
		}
	}
}

// Has reports whether a record or a list of the kind was read.
func (s *Snapshot) Has(kind *Kind) bool { return s.tables[kind].isGiven() }

// Misses reports whether a subject is an object, instance or node group that was neither read nor seen to be absent.
func (s *Snapshot) Misses(subject string) bool {
	switch kind, key, _ := strings.Cut(subject, "/"); kind {
	case "instance":
		return InstancesOf(s).Get(key).Gap() != nil
	case "nodegroup":
		_, isSelfManaged := ScalingGroupsOf(s).Find(key)
		return !isSelfManaged && NodeGroupsOf(s).Get(key).Gap() != nil
	}
	for _, table := range subjectTables {
		if key, ok := strings.CutPrefix(subject, table.word+"/"); ok {
			return table.misses(s, key)
		}
	}
	return false
}
