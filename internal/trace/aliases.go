package trace

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// knownAs returns the subjects that AWS, or a host name, has another word for.
func knownAs(s *snapshot.Snapshot, word string) subject.Refs {
	return subject.Sorted(aliases(s)[strings.ToLower(word)])
}

var aliases = snapshot.Derive(func(s *snapshot.Snapshot) map[string]subject.Refs {
	index := map[string]subject.Refs{}
	add := func(ref subject.Ref, words ...string) {
		for _, word := range words {
			word = strings.ToLower(word)
			if word != "" {
				index[word] = append(index[word], ref)
			}
		}
	}
	for _, r := range lbowner.Requests(s) {
		if b, ok := r.Existing.Get(); ok && len(r.Subjects) > 0 {
			add(r.Subjects[0], b.ID, b.Name, b.DNSName)
			for _, group := range aws.TargetGroupsFor(s, b.ID) {
				add(r.Subjects[0], group.ID, group.Name)
			}
		}
	}
	for _, h := range hosts.All(s) {
		if h.Next {
			continue
		}
		add(h.Subject, h.InstanceID())
		if h.Node != nil {
			add(h.Subject, append([]string{hosts.Label(h.Node.Name)}, h.Node.Addresses...)...)
		}
		if !h.Tied() && h.Files != nil {
			add(h.Subject, path.Base(filepath.ToSlash(h.Files.Root)))
		}
		if h.Instance != nil {
			add(h.Subject, h.Instance.PrivateDNSName, h.Instance.Address.String())
			for _, eni := range h.Instance.Interfaces {
				add(h.Subject, eni.ID)
			}
		}
	}
	for _, pod := range kube.Pods.Seen(s) {
		add(pod.Subject(), pod.BranchInterface)
		if len(pod.IPs) > 0 && !pod.HostNetwork && !pod.Finished {
			add(pod.Subject(), pod.IPs[0].String())
		}
	}
	for _, volume := range kube.Volumes.Seen(s) {
		if volume.Claim != "" {
			add(kube.Claims.Ref(volume.Claim), volume.Name, volume.Handle[strings.LastIndexByte(volume.Handle, '/')+1:])
		}
	}
	for _, group := range aws.ScalingGroups.Seen(s) {
		if managed := group.ManagedBy(); managed != "" {
			add(aws.NodeGroups.Ref(managed), group.ID)
		}
	}
	for _, certificate := range kube.ManagedCertificates.Seen(s) {
		add(kube.ManagedCertificates.Ref(certificate.Key()), certificate.DNSNames...)
	}
	return index
})
