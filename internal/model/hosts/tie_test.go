package hosts_test

import (
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/model/hosts"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func TestFilesGoToTheirOwnNodeOrToNone(t *testing.T) {
	const processes = "root 1 0.0 /bin/kubelet --hostname-override=new\nroot 2 0.0 /bin/kube-proxy --hostname-override=worker-a\n"
	for name, test := range map[string]struct {
		files map[string]string
		want  string
	}{
		"by folder":                          {map[string]string{"worker-a/etc/hostname": "box"}, "node/worker-a"},
		"by host name":                       {map[string]string{"saved/etc/hostname": "WORKER-B.example.com"}, "node/worker-b"},
		"by address":                         {map[string]string{"saved/meta-data/local-ipv4": "10.0.1.10"}, "node/worker-a"},
		"the id beats the folder":            {map[string]string{"worker-a/meta-data/instance-id": ID("i", "prodworker-b")}, "node/worker-b"},
		"an earlier instance of that name":   {map[string]string{"worker-a/meta-data/instance-id": ID("i", "gone")}, "file/worker-a"},
		"a sibling's folder":                 {map[string]string{"worker-a-2/etc/hostname": "box"}, "file/worker-a-2"},
		"folder and host name disagree":      {map[string]string{"worker-a/etc/hostname": "worker-b"}, "file/worker-a"},
		"kube-proxy has another Node's name": {map[string]string{"saved/system/ps.txt": processes}, "file/saved"},
	} {
		c := EKS("")
		for path, text := range test.files {
			c.Extra[path] = text
		}
		var got []string
		for _, h := range hosts.All(c.Snapshot(t)) {
			if h.Files != nil {
				got = append(got, h.Subject.String())
			}
		}
		if !slices.Equal(got, []string{test.want}) {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}
