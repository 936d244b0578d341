package awsapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	efsAPI                 = "/2015-02-01/"
	usedFS, goneFS         = "fs-0000000a", "fs-0000000b"
	usedPoint, gonePoint   = "fsap-0000000a", "fsap-0000000b"
	groupsOfTarget         = efsAPI + "mount-targets/fsmt-2/security-groups"
	policyOfUsedFileSystem = efsAPI + "file-systems/" + usedFS + "/policy"
)

var efsKinds = []snapshot.Kind{
	aws.FileSystems, aws.AccessPoints, aws.MountTargets, aws.MountTargetGroups, aws.FileSystemPolicies,
}

func withVolumes(driver string, handles ...string) Target {
	read := &snapshot.Read{}
	read.Add(kube.Nodes, &kube.Node{Meta: kube.Meta{Name: "n"}, ProviderID: "aws:///eu-west-1a/i-1"})
	for _, handle := range handles {
		read.Add(kube.Volumes, &kube.Volume{Meta: kube.Meta{Name: handle}, Driver: driver, Handle: handle})
	}
	return Target{Kubernetes: func(...snapshot.Kind) snapshot.Reads { return snapshot.Reads{read} }}
}

func replying(body string) api {
	return func(url.Values) (int, string) { return http.StatusOK, body }
}

func accountWithEFS() *account {
	a := newAccount()
	a.apis[efsAPI+"file-systems"] = replying(`{"FileSystems": [{"FileSystemId": "` + usedFS + `", "LifeCycleState": "available"},
		{"FileSystemId": "fs-0000000c", "LifeCycleState": "available"}]}`)
	a.apis[efsAPI+"access-points"] = replying(
		`{"AccessPoints": [{"AccessPointId": "` + usedPoint + `"}, {"AccessPointId": "fsap-c"}]}`,
	)
	a.apis[efsAPI+"mount-targets"] = func(form url.Values) (int, string) {
		if form.Get("Marker") == "" {
			return jsonReply(`{"MountTargets": [{"MountTargetId": "fsmt-1", "NetworkInterfaceId": "eni-1"}], "NextMarker": "2"}`)
		}
		return jsonReply(`{"MountTargets": [{"MountTargetId": "fsmt-2", "NetworkInterfaceId": "eni-2"}], "Marker": "2"}`)
	}
	a.apis["DescribeNetworkInterfaces"] = replying(
		"<Response><networkInterfaceSet><item><networkInterfaceId>eni-1</networkInterfaceId></item></networkInterfaceSet></Response>",
	)
	a.apis[groupsOfTarget] = replying(`{"SecurityGroups": ["sg-1"]}`)
	a.apis[policyOfUsedFileSystem] = func(url.Values) (int, string) { return http.StatusNotFound, `{"__type": "PolicyNotFound"}` }
	return a
}

func TestOnlyTheFileSystemsOfVolumesAreRead(t *testing.T) {
	a := accountWithEFS()
	target := withVolumes(kube.EFSDriverName, usedFS+"::"+usedPoint, usedFS+"::"+gonePoint, goneFS, "fs-../other")
	result, s := a.read(t, target, append(efsKinds, aws.Interfaces)...)
	a.expectCalls(t, map[string]int{efsAPI + "file-systems": 1, efsAPI + "access-points": 1, efsAPI + "mount-targets": 2})
	if !slices.Equal(aws.FileSystems.Keys(s), []string{usedFS}) || !slices.Equal(aws.AccessPoints.Keys(s), []string{usedPoint}) {
		t.Errorf("kept %v and %v", aws.FileSystems.Keys(s), aws.AccessPoints.Keys(s))
	}
	if !aws.FileSystems.Get(s, goneFS).IsAbsent() || !aws.AccessPoints.Get(s, gonePoint).IsAbsent() ||
		aws.FileSystems.Get(s, "fs-0000000c").IsAbsent() {
		t.Error("absence is proved of what volumes name, and only of that")
	}
	if list, ok := aws.MountTargets.Find(s, usedFS); !ok || len(list.Targets) != 2 || list.Partial {
		t.Errorf("got the targets %+v", list)
	}
	if got := aws.MountTargetGroups.Keys(s); !slices.Equal(got, []string{"fsmt-2"}) {
		t.Errorf("got the groups of %v, want those that no interface tells", got)
	}
	if held, ok := aws.FileSystemPolicies.Find(s, usedFS); !ok || held.Policy != nil || isFatal(result) {
		t.Errorf("got the policy %+v, want none", held)
	}
}

func TestEFSIsNotAskedWithoutItsVolumes(t *testing.T) {
	a := newAccount() // it fails the test on any call of EFS
	if _, s := a.read(t, withVolumes("fsx.csi.aws.com", usedFS), efsKinds...); aws.FileSystems.Get(s, usedFS).Gap() == nil {
		t.Error("a file system that was not asked for is not unknown")
	}
}

func TestADeniedPolicyIsNotTakenForNone(t *testing.T) {
	a := accountWithEFS()
	a.apis[policyOfUsedFileSystem] = func(url.Values) (int, string) { return jsonRefusal("AccessDeniedException") }
	result, s := a.read(t, withVolumes(kube.EFSDriverName, usedFS), aws.FileSystems, aws.FileSystemPolicies)
	gap := aws.FileSystemPolicies.Get(s, usedFS).Gap()
	if gap == nil || !strings.Contains(gap.Get, "elasticfilesystem:DescribeFileSystemPolicy") || isFatal(result) {
		t.Errorf("got %+v", gap)
	}
}
