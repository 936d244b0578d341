package snapshot

import "iter"

// IgnoreKey is the annotation or tag that accepts findings on its object.
const IgnoreKey = "kubeseam.io/ignore"

// OnlyIgnoreKey is for the kinds whose other annotations or tags nothing reads.
func OnlyIgnoreKey(all map[string]string) map[string]string {
	if value, isSet := all[IgnoreKey]; isSet {
		return map[string]string{IgnoreKey: value}
	}
	return nil
}

// SubjectObjects yields the Kubernetes objects that findings can be about, with the word that their subjects begin with.
func SubjectObjects(s *Snapshot) iter.Seq2[string, []*Meta] {
	return func(yield func(string, []*Meta) bool) {
		for _, kind := range []struct {
			word  string
			metas func(*Snapshot) []*Meta
		}{
			{"node", metasOf(NodesOf)}, {"pod", metasOf(PodsOf)}, {"service", metasOf(ServicesOf)}, {"ingress", metasOf(IngressesOf)},
			{"deployment", metasOf(DeploymentsOf)}, {"daemonset", metasOf(DaemonSetsOf)}, {"serviceaccount", metasOf(ServiceAccountsOf)},
			{"configmap", metasOf(ConfigMapsOf)}, {"apiservice", metasOf(APIServicesOf)},
			{"mutatingwebhookconfiguration", metasOf(MutatingWebhooksOf)}, {"validatingwebhookconfiguration", metasOf(ValidatingWebhooksOf)},
			{"persistentvolume", metasOf(VolumesOf)}, {"persistentvolumeclaim", metasOf(ClaimsOf)}, {"storageclass", metasOf(StorageClassesOf)},
			{"nodepool", metasOf(NodePoolsOf)}, {"ec2nodeclass", metasOf(NodeClassesOf)},
			{"certificate", metasOf(ManagedCertificatesOf)}, {"challenge", metasOf(ChallengesOf)},
			{"issuer", metasOf(IssuersOf)}, {"clusterissuer", metasOf(ClusterIssuersOf)},
		} {
			if !yield(kind.word, kind.metas(s)) {
				return
			}
		}
	}
}

func metasOf[T Object](table func(*Snapshot) *Table[T]) func(*Snapshot) []*Meta {
	return func(s *Snapshot) (metas []*Meta) {
		for _, object := range table(s).Seen() {
			metas = append(metas, object.Metadata())
		}
		return metas
	}
}
