package files_test

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

const fileSystem = "fs-0123456789abcdef0"

func TestLookAlikesOfEFSProveNothing(t *testing.T) {
	s := replies{
		"fsx.json":                       `{"FileSystems": [{"FileSystemId": "fs-00000000000000001", "FileSystemType": "LUSTRE", "Lifecycle": "AVAILABLE"}]}`,
		"backup-" + fileSystem + ".json": "An error occurred (PolicyNotFound) when calling the DescribeBackupPolicy operation: None\n",
		"targets.json":                   `{"MountTargets": []}`,
	}.gather(t).Clusters[0].After
	for name, isKnown := range map[string]bool{
		"FSx's list":                    aws.FileSystems.Get(s, fileSystem).Gap() == nil,
		"a missing backup policy":       aws.FileSystemPolicies.Get(s, fileSystem).Gap() == nil,
		"targets without a file system": aws.MountTargets.Get(s, fileSystem).Gap() == nil,
	} {
		if isKnown {
			t.Errorf("%s speaks for %s", name, fileSystem)
		}
	}
}

func TestPagesOfMountTargetsAreJoined(t *testing.T) {
	page := func(id, more string) string {
		return `{"MountTargets": [{"MountTargetId": "` + id + `", "FileSystemId": "` + fileSystem + `"}], ` + more + `}`
	}
	saved := replies{"first.json": page("fsmt-1", `"NextMarker": "2"`)}
	if list, ok := aws.MountTargets.Find(saved.gather(t).Clusters[0].After, fileSystem); !ok || !list.Partial {
		t.Errorf("got %+v from the first page, want a partial list", list)
	}
	saved["last.json"] = page("fsmt-2", `"Marker": "2"`)
	list, ok := aws.MountTargets.Find(saved.gather(t).Clusters[0].After, fileSystem)
	if !ok || list.Partial || len(list.Targets) != 2 {
		t.Errorf("got %+v from both pages", list)
	}
}

func TestADescribedNodeNamesItsENIConfig(t *testing.T) {
	s := replies{"node.txt": "Name:   worker\nRoles:  <none>\nAnnotations:  example.com/token: secret\n" +
		"              k8s.amazonaws.com/eniConfig: pods-a\nProviderID:  aws:///us-east-1a/i-1\n"}.gather(t).Clusters[0].After
	node, ok := kube.Nodes.Find(s, "worker")
	if !ok || len(node.Annotations) != 1 || node.Annotations["k8s.amazonaws.com/eniConfig"] != "pods-a" {
		t.Errorf("got %+v", node)
	}
}
