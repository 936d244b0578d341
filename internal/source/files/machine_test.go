package files

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

type tree = map[string]string

func kubeletConfig(dns string) string {
	return `{"kind": "KubeletConfiguration", "apiVersion": "kubelet.config.k8s.io/v1beta1", "clusterDNS": ["` + dns + `"]}`
}

func kubeconfig(server string) string {
	return "apiVersion: v1\nkind: Config\nclusters:\n- name: c\n  cluster: {server: 'https://" + server + "'}\n"
}

// factsOf lists what is known of a machine, in a form that a test can spell.
func factsOf(m *machine.Machine) (facts []string) {
	for key, setting := range m.Settings {
		facts = append(facts, fmt.Sprintf("%s: %s", key, setting.Value))
	}
	for name, program := range map[string]machine.Program{"kubelet": m.Kubelet, "kube-proxy": m.Proxy} {
		if c := program.Command; c != nil {
			line := name
			for _, flag := range c.Flags {
				line += strings.TrimSuffix(" --"+flag.Name+"="+flag.Value, "=")
			}
			facts = append(facts, strings.TrimSuffix(line+" without "+c.Unread, " without "))
		}
		for _, file := range program.Configs {
			facts = append(facts,
				file.Path+": "+cmp.Or(file.Settings.Text(machine.ClusterDNS), file.Settings.Text(machine.NameOverride)))
		}
		if program.Kubeconfig != nil {
			facts = append(facts, name+" calls "+program.Kubeconfig.Server.Host)
		}
	}
	if m.UserData != nil && len(m.UserData.Bootstraps) > 0 {
		facts = append(facts, "joins "+m.UserData.Bootstraps[0].Settings.Text(machine.ClusterName))
	}
	if m.Windows {
		facts = append(facts, "Windows")
	}
	slices.Sort(facts)
	return facts
}

func machinesIn(reads []*snapshot.Read) []*machine.Machine {
	return machine.Machines.ReadIn(reads...)
}

func expectMachine(t *testing.T, reads []*snapshot.Read, want ...string) {
	t.Helper()
	machines := machinesIn(reads)
	if len(machines) != 1 {
		t.Fatalf("%d machines", len(machines))
	}
	if got := factsOf(machines[0]); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
	for _, read := range reads {
		if read.Fatal {
			t.Errorf("%s fails the run: %s", read.Source, read.Detail)
		}
	}
}

// eachForm reads the files as a folder and as archives, whose entries are in the opposite order.
func eachForm(t *testing.T, files tree, check func(*testing.T, []*snapshot.Read)) {
	t.Helper()
	folder := tree{}
	var forTar, forZip []string
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		folder["saved/node/"+name] = files[name]
		forTar, forZip = append(forTar, "./"+name, files[name]), append(forZip, strings.ReplaceAll(name, "/", `\`), files[name])
	}
	for form, saved := range map[string]tree{"folder": folder, "tar": {"node.tgz": gzipped(t, tarred(t, forTar...))}, "zip": {"node.zip": zipped(t, forZip...)}} {
		t.Run(form, func(t *testing.T) {
			reads, _ := readAll(t, saved)
			check(t, reads)
		})
	}
}

const (
	al2Unit = "[Service]\nExecStartPre=/sbin/iptables -P FORWARD ACCEPT\nExecStart=/usr/bin/kubelet \\\n    --config /etc/kubernetes/kubelet/kubelet-config.json \\\n    $KUBELET_ARGS $KUBELET_EXTRA_ARGS\n"
	al2Args = "[Service]\nEnvironment='KUBELET_ARGS=--node-ip=10.0.0.1 --v=2'\n"
	al2Line = "kubelet --config=/etc/kubernetes/kubelet/kubelet-config.json"
)

func TestMirrorsOfARoot(t *testing.T) {
	for name, test := range map[string]struct {
		files tree
		want  []string
	}{
		"Amazon Linux 2": {tree{
			"etc/hostname":                       "# set at boot\nip-10-0-0-1\n",
			"etc/systemd/system/kubelet.service": al2Unit,
			"etc/systemd/system/kubelet.service.d/10-kubelet-args.conf":       al2Args,
			"etc/systemd/system/kubelet.service.d/30-kubelet-extra-args.conf": "[Service]\n#Environment=KUBELET_EXTRA_ARGS=--old\nEnvironment=\"KUBELET_EXTRA_ARGS=--max-pods=9\"\n",
			"etc/systemd/system/kubelet.service.d/40-off.conf.disabled":       "Environment=KUBELET_EXTRA_ARGS=--disabled\n",
			"etc/systemd/system/kubelet.service.bak":                          "ExecStart=/usr/bin/kubelet --backup\n",
			"etc/sysconfig/kubelet":                                           "KUBELET_EXTRA_ARGS=\n",
			"etc/kubernetes/kubelet/kubelet-config.json":                      kubeletConfig("10.100.0.10"),
			"var/lib/kubelet/kubeconfig":                                      kubeconfig("api"),
			"var/lib/kubelet/pods/1/volumes/kubernetes.io~configmap/c/config": kubeletConfig("10.9.9.9"),
			"var/lib/cloud/data/instance-id":                                  "i-0b\n",
			"var/lib/cloud/instances/i-0a/user-data.txt":                      "#!/bin/sh\n/etc/eks/bootstrap.sh builder",
			"var/lib/cloud/instances/i-0b/user-data.txt":                      "#!/bin/sh\n/etc/eks/bootstrap.sh prod",
			"var/lib/cloud/instances/i-0b/scripts/part-001":                   "#!/bin/sh\n/etc/eks/bootstrap.sh copy",
		}, []string{
			"host name: ip-10-0-0-1", "instance id: i-0b", "joins prod", al2Line + " --node-ip=10.0.0.1 --v --max-pods=9",
			"/etc/kubernetes/kubelet/kubelet-config.json: 10.100.0.10", "kubelet calls api",
		}},
		"a unit without its drop-in": {
			tree{"etc/systemd/system/kubelet.service": al2Unit},
			[]string{al2Line + " without /etc/systemd/system/kubelet.service.d/10-kubelet-args.conf"},
		},
		"a unit without its own file of variables": {
			tree{"etc/systemd/system/kubelet.service": "EnvironmentFile=/etc/site/flags\nExecStart=/opt/kubelet $FLAGS\n"},
			[]string{"kubelet without /etc/site/flags"},
		},
		"Amazon Linux 2023": {tree{
			"etc/systemd/system/kubelet.service":                   "EnvironmentFile=/etc/eks/kubelet/environment\nExecStart=/usr/bin/kubelet $NODEADM_KUBELET_ARGS\n",
			"etc/eks/kubelet/environment":                          `NODEADM_KUBELET_ARGS="--config-dir=/etc/kubernetes/kubelet/config.json.d --hostname-override=a"`,
			"etc/kubernetes/kubelet/config.json.d/40-nodeadm.conf": kubeletConfig("10.1.0.10"),
			"run/eks/nodeadm/config.json":                          `{"kind":"NodeConfig","apiVersion":"node.eks.aws/v1alpha1","spec":{"cluster":{"name":"prod"}}}`,
		}, []string{
			"kubelet --config-dir=/etc/kubernetes/kubelet/config.json.d --hostname-override=a", "joins prod",
			"/etc/kubernetes/kubelet/config.json.d/40-nodeadm.conf: 10.1.0.10",
		}},
		"Ubuntu": {tree{
			"var/snap/kubelet-eks/99/args":  "--cluster-dns=\"10.100.0.10\"\n",
			"var/snap/kubelet-eks/100/args": "--cluster-dns=\"172.20.0.10\"\n# --max-pods=1\n--node-ip 10.0.0.1\n",
			"var/lib/dpkg/status":           "Package: awscli\nStatus: install ok installed\nPriority: optional\nVersion: 1.18.69-1ubuntu0\n",
		}, []string{"kubelet --cluster-dns=172.20.0.10 --node-ip=10.0.0.1", "AWS CLI on the node: 1.18.69"}},
		"Bottlerocket": {tree{
			"etc/systemd/system/kubelet.service.d/exec-start.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet \\\n --node-ip ${NODE_IP} \\\n --node-labels \"${NODE_LABELS}\"\n",
			"etc/kubernetes/kubelet/env":                           "NODE_IP=10.0.0.1\nNODE_LABELS=a=b\n",
			"etc/kubernetes/kubelet/config":                        "---\nkind: KubeletConfiguration\napiVersion: kubelet.config.k8s.io/v1beta1\nclusterDNS:\n- 10.100.0.10\n",
			"etc/kubernetes/kubelet/kubeconfig":                    kubeconfig("api"),
		}, []string{"kubelet --node-ip=10.0.0.1 --node-labels=a=b", "/etc/kubernetes/kubelet/config: 10.100.0.10", "kubelet calls api"}},
		"kubeadm": {tree{
			"usr/lib/systemd/system/kubelet.service": "ExecStart=/usr/bin/kubelet\n",
			"usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": "Environment=\"KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml\"\nEnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\n" +
				"EnvironmentFile=-/etc/default/kubelet\nExecStart=\nExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS\n",
			"var/lib/kubelet/kubeadm-flags.env":     `KUBELET_KUBEADM_ARGS="--hostname-override=a"`,
			"etc/default/kubelet":                   "KUBELET_EXTRA_ARGS=--max-pods=9\n",
			"etc/default/kubelet.dpkg-old":          "KUBELET_EXTRA_ARGS=--max-pods=1\n",
			"etc/kubernetes/kubelet.conf":           kubeconfig("api"),
			"etc/kubernetes/bootstrap-kubelet.conf": kubeconfig("old"),
		}, []string{"kubelet --config=/var/lib/kubelet/config.yaml --hostname-override=a --max-pods=9", "kubelet calls api"}},
		"kops": {tree{
			"etc/sysconfig/kubelet":         "DAEMON_ARGS=\"--cluster-dns=100.64.0.10 --kubeconfig=/var/lib/kubelet/kubeconfig\"\nHOME=\"/root\"\n",
			"var/lib/kubelet/kubelet.conf":  kubeletConfig(""),
			"var/lib/kubelet/kubeconfig":    kubeconfig("api"),
			"var/lib/kube-proxy/kubeconfig": kubeconfig("other"),
			"etc/kubernetes/manifests/kube-proxy.manifest": "apiVersion: v1\nkind: Pod\nmetadata: {name: kube-proxy, namespace: kube-system}\n" +
				"spec: {containers: [{name: kube-proxy, image: 'kube-proxy:v1.30.0', command: [/go-runner], args: [/usr/local/bin/kube-proxy, --hostname-override=i-0a]}]}\n",
		}, []string{
			"kubelet --cluster-dns=100.64.0.10 --kubeconfig=/var/lib/kubelet/kubeconfig", "/var/lib/kubelet/kubelet.conf: ",
			"kubelet calls api", "kube-proxy calls other", "kube-proxy --hostname-override=i-0a",
		}},
		"Windows": {tree{
			"ProgramData/kubernetes/kubelet-config.json":        kubeletConfig("10.100.0.10"),
			"ProgramData/kubernetes/kubeconfig":                 kubeconfig("api"),
			"ProgramData/Amazon/EKS/cni/config/vpc-bridge.conf": `{"type": "vpc-bridge", "dns": {"nameservers": ["172.20.0.10"]}}`,
		}, []string{"Windows", "/ProgramData/kubernetes/kubelet-config.json: 10.100.0.10", "kubelet calls api", "dns.nameservers of the CNI plugin: 172.20.0.10"}},
		"instance metadata": {tree{
			"latest/meta-data/instance-id":                                  "i-0a",
			"latest/meta-data/local-hostname":                               "ip-10-0-0-1.a.example b.example",
			"latest/meta-data/local-ipv4":                                   "<html><title>401 - Unauthorized</title></html>",
			"latest/meta-data/network/interfaces/macs/0a-bc/local-hostname": "ip-10-0-0-2",
			"latest/user-data":                                              "#!/bin/sh\n/etc/eks/bootstrap.sh prod",
		}, []string{"instance id: i-0a", "local-hostname in instance metadata: ip-10-0-0-1.a.example b.example", "joins prod"}},
	} {
		t.Run(name, func(t *testing.T) {
			eachForm(t, test.files, func(t *testing.T, reads []*snapshot.Read) { expectMachine(t, reads, test.want...) })
		})
	}
}

const (
	proxyMissed = `E0101 10:00:00.000000 1 server.go:1] "Failed to retrieve node info" err="nodes \"wrong\" not found"` + "\n"
	proxyFound  = `I0101 11:00:00.000000 1 server.go:1] "Successfully retrieved node IP(s)" IPs=["10.0.0.1"]` + "\n"
	foundFact   = string(machine.ProxyFound) + ": 10.0.0.1"
)

func expectQuiet(t *testing.T, reads []*snapshot.Read) {
	t.Helper()
	for _, read := range reads {
		if read.Status != snapshot.StatusRead && !read.Routine {
			t.Errorf("the report would list %s: %s", read.Source, read.Detail)
		}
	}
}

func TestALinuxBundle(t *testing.T) {
	const pod = "var_log/kube-system_kube-proxy-abcde_0123-4567/kube-proxy/"
	eachForm(t, tree{
		"system/instance-id.txt": "i-0123456789abcdef0\n",
		"system/ps.txt": "USER PID %CPU %MEM VSZ RSS TTY STAT START TIME COMMAND\n" +
			"root 10 1.0 1.0 1 1 ? Ssl Jan01 9:59 /usr/bin/kubelet --config=/etc/kubernetes/kubelet/config.json\n" +
			"root 11 1.0 1.0 1 1 ? Ssl Jan01 0:01  \\_ kube-proxy --v=2 --hostname-override=a\n" +
			"root 12 0.0 0.0 1 1 pts/0 S+ 10:00 0:00  \\_ systemctl status kubelet --no-pager\n",
		"system/pkglist.txt":          "acl-2.3.1-2.x86_64\nawscli-2-2.15.30-1.amzn2023.noarch\n",
		"system/services.txt":         "UNIT LOAD ACTIVE SUB DESCRIPTION\nkubelet.service loaded active running\n",
		"kernel/uname.txt":            "Linux a 6.1.0 #1 SMP x86_64 GNU/Linux\n",
		"kernel/dmesg.current":        "[    0.000000] Linux version 6.1.0\n",
		"kubelet/kubelet_service.txt": "# /etc/systemd/system/kubelet.service\n" + al2Unit,
		"kubelet/config.json":         kubeletConfig("10.100.0.10"),
		"kubelet/svc.log":             "NAME         TYPE        CLUSTER-IP\nkubernetes   ClusterIP   10.100.0.1\n",
		"kubelet/kubelet.log": `Jan 02 10:00:00 a kubelet[10]: I0102 10:00:00.0 10 s.go:1] "Successfully registered node" node="a"` +
			"\n" +
			`Jan 02 10:00:01 a kubelet[10]: I0102 10:00:01.0 10 prober.go:1] "Probe failed" output="unknown flag: --ready"` +
			"\n",
		"var_log/syslog.2.gz": gzipped(t,
			`kubelet[9]: E0101 10:00:00.0 9 s.go:1] "Unable to register node with API server" err="Unauthorized"`),
		"var_log/cloud-init-output.log":    "+ cat /tmp/x\napiVersion: v1\nkind: Config\n+ done: [\nKUBELET_EXTRA_ARGS=--quoted\n",
		"var_log/aws-routed-eni/ipamd.log": `{"msg":"a"}` + "\n" + `{"msg":"cut`,
		pod + "9.log":                      proxyMissed,
		pod + "10.log":                     proxyFound,
		"networking/iptables-save.txt": `-A KUBE-SERVICES -d 10.100.0.10/32 -p udp -m comment --comment "kube-system/kube-dns:dns cluster IP" -j KUBE-SVC-A` +
			"\n",
		"ipamd/enis.json":                  `{"TotalIPs": 10, "ENIs": {"eni-1`,
		"ipamd/metrics.json":               "# HELP awscni_total\nawscni_total 1\n",
		"cni/10-aws.conflist":              `{"cniVersion": "0.4.0", "plugins": [{"type": "aws-cni"}]}`,
		"containerd/containerd-config.txt": "version = 2\n[grpc]\n",
		"docker/docker.log":                "-- No entries --\n",
		"modinfo/lustre":                   "",
		"storage/mounts.txt":               "proc on /proc type proc (rw)\n",
		"sysctls/sysctl_all.txt":           "vm.swappiness = 0\n",
		"sandbox-image/log.txt":            "-- No entries --\n",
		"gpu/report.log.gz":                gzipped(t, "nvidia\n"),
	}, func(t *testing.T, reads []*snapshot.Read) {
		expectQuiet(t, reads)
		expectMachine(t, reads, "instance id: i-0123456789abcdef0", "host name: a", "AWS CLI on the node: 2.15.30",
			"the kubelet's name in its log: a", "kubelet --config=/etc/kubernetes/kubelet/config.json",
			"kube-proxy --v --hostname-override=a", "kubelet/config.json: 10.100.0.10", foundFact, proxyDateFact,
			undated(machine.KubeletLogDate, "2 January"),
			"kube-dns in the node's iptables rules: 10.100.0.10")
	})
}

func asPowerShellSaves(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	return encoded
}

func TestAWindowsBundle(t *testing.T) {
	row := func(message string) string {
		return `"0","EC2AMAZ-A","Information","` + strings.ReplaceAll(strings.TrimSpace(message), `"`,
			`""`) + `","kube-proxy"` + "\n"
	}
	const heading = "#TYPE System.Diagnostics.EventLogEntry\n\"EventID\",\"MachineName\",\"EntryType\",\"Message\",\"Source\"\n"
	for want, rows := range map[string]string{foundFact: row(proxyFound) +
		row(proxyMissed), string(machine.ProxyMissed) + ": wrong": row(proxyMissed)} {
		eachForm(t, tree{
			"system/kubelet/kubelet-config.json":       kubeletConfig("10.100.0.10"),
			"system/kubelet/kubeconfig":                kubeconfig("api"),
			"system/kube-proxy/kube-proxy-service.csv": heading + rows,
			"system/network/ip.txt": asPowerShellSaves(
				"Windows IP Configuration\n   IPv4 Address. . . . . . . . . . . : 10.0.0.1(Preferred)\n"),
			"system/network/hns/network.txt":  asPowerShellSaves("[\n{\"Name\": \"vpcbr\", \"Subnets\": []}\n]\n"),
			"system/network/hns/endpoint.txt": asPowerShellSaves("{\n\"ID\": \"a\",\n\"Policies\": [{\"Type\": ...\n"),
			"system/sysinfo":                  asPowerShellSaves("Host Name:  EC2AMAZ-A\n"),
			"system/services":                 asPowerShellSaves("Name   : kubelet\nStatus : Running\n"),
			"system/events/System.evtx":       "ElfFile\x00\x00",
		}, func(t *testing.T, reads []*snapshot.Read) {
			expectQuiet(t, reads)
			expectMachine(t, reads, "Windows", "address: 10.0.0.1", "kubelet/kubelet-config.json: 10.100.0.10",
				"kubelet calls api", want, proxyDateFact)
		})
	}
}

func TestADamagedFileThatChecksUseStillFails(t *testing.T) {
	reads, _ := readAll(t, tree{"n/kubelet/config.json": kubeletConfig("10.100.0.10")[:90], "n/system/instance-id.txt": "i-0a"})
	if !reads[0].Fatal || reads[0].Routine {
		t.Errorf("got %+v", reads[0])
	}
}

func TestWindowsServices(t *testing.T) {
	const command = `"C:\Program Files\Amazon\EKS\EKS-WindowsServiceHost.exe" kube-proxy "C:\Program Files\kubernetes\kube-proxy.exe" --kubeconfig="C:\k\config" --hostname-override=node-a`
	sc := "[SC] QueryServiceConfig SUCCESS\n\nSERVICE_NAME: kube-proxy\n        BINARY_PATH_NAME   : " + command +
		"\n        LOAD_ORDER_GROUP   :\n"
	for name, text := range (tree{
		"sc.exe":           sc,
		"sc.exe, indented": strings.ReplaceAll(sc, "\n", "\n    "),
		"reg query":        "HKEY_LOCAL_MACHINE\\SYSTEM\n    ImagePath    REG_EXPAND_SZ    " + command + "\n",
		"one object":       fmt.Sprintf(`{"Name": "kube-proxy", "PathName": %q}`, command),
		"a list":           fmt.Sprintf(`[{"PathName": "C:\\svchost.exe -k a"}, {"PathName": null}, {"PathName": %q}]`, command),
		"Format-List": "\nName     : kube-proxy\nPathName : " +
			strings.NewReplacer(" --kube", "\n           --kube", "node-a", "no\n           de-a").Replace(command) +
			"\nState    : Running\n",
	}) {
		t.Run(name, func(t *testing.T) {
			reads, _ := readAll(t, tree{"services": asPowerShellSaves(text)})
			expectMachine(t, reads, "Windows", `kube-proxy --kubeconfig=C:\k\config --hostname-override=node-a`)
		})
	}
}

func TestFilesOfSeveralNodesAreKeptApart(t *testing.T) {
	a, b := kubeletConfig("10.0.0.10"), kubeletConfig("10.1.0.10")
	for name, test := range map[string]struct {
		files    tree
		machines int
	}{
		"one node's loose files":     {tree{"config.json": a, "proxy.log": proxyFound}, 1},
		"two that do one job":        {tree{"a.json": a, "b.json": b, "proxy.log": proxyFound}, 3},
		"named after their nodes":    {tree{"ip-10-0-0-1.json": a, "ip-10-0-0-1.log": proxyFound, "ip-10-0-0-12.log": proxyMissed}, 2},
		"in a like-named folder":     {tree{"ip-10-0-0-12/config.json": a, "ip-10-0-0-12/ip-10-0-0-1.log": proxyMissed}, 2},
		"two logs beside a mirror":   {tree{"etc/hostname": "c", "a.log": proxyFound, "b.log": proxyMissed}, 3},
		"a mirror in another's root": {tree{"etc/hostname": "a", "b/etc/hostname": "b", "c/config.json": a}, 3},
	} {
		if reads, _ := readAll(t, test.files); len(machinesIn(reads)) != test.machines {
			t.Errorf("%s: %d machines", name, len(machinesIn(reads)))
		}
	}
}

func TestUserDataAsPeopleSaveIt(t *testing.T) {
	const script = "#!/bin/bash\n/etc/eks/bootstrap.sh prod\n"
	for text, line := range map[string]int{
		script: 2, asPowerShellSaves(script): 2, gzipped(t, script): 2,
		"[root@a ~]# cat x\n" + script + "[root@a ~]# \n": 3, "```sh\n" + script + "```\nIs it wrong? (I can't tell)\n": 3,
	} {
		_, s := readOne(t, text)
		if m := machine.Machines.Seen(s); len(m) != 1 || m[0].UserData.Unseen != "" ||
			m[0].UserData.Bootstraps[0].From.Line != line {
			t.Errorf("%q: got %+v", text, m)
		}
	}
	reads, s := readAll(t, tree{
		"build.sh": "#!/bin/sh\nmake\n", "user-data": `{"InstanceId": "i-0a", "UserData": {"Value": "IyEvYmluL3No"}}`,
	})
	if reads[0].Status != snapshot.StatusSkipped || len(machine.Machines.Seen(s)) != 0 || len(aws.InstanceData.Seen(s)) != 1 {
		t.Errorf("another script, and a reply named user-data: got %+v and %+v", reads[0], reads[1])
	}
}

func TestUserDataThatGivesNothingSaysWhy(t *testing.T) {
	for text, want := range (tree{"[settings.kubernetes]\na = b": "does not parse at line 2", "#!/bin/sh\ncurl x | sh": "fetched"}) {
		if reads, _ := readAll(t, tree{"user-data": text}); !strings.Contains(reads[0].Remark, want) {
			t.Errorf("want %q, got %+v", want, reads[0])
		}
	}
}

// undated returns the fact of a log whose lines give a day and no year.
func undated(key machine.Key, day string) string {
	return string(key) + ": " + day + ", of a year that the log does not give"
}

var proxyDateFact = undated(machine.ProxyLogDate, "1 January")
