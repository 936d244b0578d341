package files

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func readRoot(t *testing.T, machine Local, files tree) []*snapshot.Read {
	t.Helper()
	saved := fstest.MapFS{}
	for name, content := range files {
		saved[name] = &fstest.MapFile{Data: []byte(content)}
	}
	machine.Root = filepath.Join(t.TempDir(), "root")
	if err := os.CopyFS(machine.Root, saved); err != nil {
		t.Fatal(err)
	}
	return ReadLocal(t.Context(), machine, Options{})
}

func TestThisMachineIsReadByItsRunningPrograms(t *testing.T) {
	reads := readRoot(t, Local{Hostname: "a"}, tree{
		"proc/10/cmdline":                    "/usr/bin/kubelet\x00--config=/opt/k.json\x00--config-dir=/opt/k.d\x00",
		"proc/11/cmdline":                    "kube-proxy\x00--config=/opt/p.yaml\x00",
		"proc/12/cmdline":                    "tail\x00kubelet\x00--follow\x00",
		"proc/11/root/opt/p.yaml":            "kind: KubeProxyConfiguration\nhostnameOverride: b\n",
		"proc/11/root/var/lib/dpkg/status":   "Package: awscli\nStatus: install ok installed\nVersion: 1.0.0\n",
		"opt/p.yaml":                         "kind: KubeProxyConfiguration\nhostnameOverride: outside\n",
		"opt/k.json":                         kubeletConfig("10.0.0.10"),
		"opt/k.d/deep/1.conf":                kubeletConfig("10.1.0.10"),
		"opt/k.d/2.json":                     kubeletConfig("10.2.0.10"),
		"etc/systemd/system/kubelet.service": al2Unit,
	})
	expectMachine(t, reads, "host name: a", "kubelet --config=/opt/k.json --config-dir=/opt/k.d",
		"kube-proxy --config=/opt/p.yaml", "/opt/k.json: 10.0.0.10", "/opt/k.d/deep/1.conf: 10.1.0.10", "/opt/p.yaml: b")
	if m := machinesIn(reads)[0]; !m.Local || !m.Whole {
		t.Errorf("got %+v", m)
	}
}

func TestThisMachineByItsWindowsServices(t *testing.T) {
	reads := readRoot(t, Local{Services: `BINARY_PATH_NAME : C:\k\kubelet.exe --config=C:\k\config.json`},
		tree{"k/config.json": kubeletConfig("10.0.0.10")})
	expectMachine(t, reads, "Windows", `kubelet --config=C:\k\config.json`, "/k/config.json: 10.0.0.10")
}

func TestAFileThatFailsProvesNothingAbsent(t *testing.T) {
	reads := readRoot(t, Local{}, tree{
		"etc/systemd/system/kubelet.service": al2Unit, "etc/kubernetes/kubelet/kubelet-config.json": kubeletConfig("")[:90],
	})
	if m := machinesIn(reads); len(m) != 1 || m[0].Whole {
		t.Errorf("got %+v", m)
	}
}

func TestAMachineThatIsNoNodeSaysSo(t *testing.T) {
	if reads := readRoot(t, Local{Hostname: "laptop"}, tree{"etc/motd": "hello"}); len(reads) != 1 || !reads[0].Fatal ||
		reads[0].Yields() {
		t.Errorf("got %+v", reads)
	}
}
