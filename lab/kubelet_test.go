package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/files"
)

const dropInDir = "/etc/kubernetes/kubelet.conf.d"

// dropInNames sort otherwise as numbers, without case, or as whole paths, than they do for the kubelet. It passes over the last
// three.
var dropInNames = []string{
	"10-a.conf", "9-b.conf", "50/inner.conf", "50-c.conf", "50/deep/er.conf", "Z.conf", "a.conf",
	"zz.conf.bak", "zz.yaml", "zz.CONF",
}

// A mix is one way to configure a kubelet. No two of its values are the same, so a result shows where it came from.
type mix struct {
	file    string
	dropIns map[string]string
	flags   []string
}

func newMix(random *rand.Rand) mix {
	serial := 10
	count := func() string { serial++; return strconv.Itoa(serial) }
	address := func() string { return "10.96.0." + count() }
	fields := func() string {
		dns := pick(random, "", "", "null", "[]", "["+address()+"]", "["+address()+"]", "["+address()+", "+address()+"]",
			"\n- "+address()+"\n- "+address())
		pods := pick(random, "", "", "null", "0", count(), count(), count())
		return map[bool]string{true: "clusterDNS: " + dns + "\n"}[dns != ""] +
			map[bool]string{true: "maxPods: " + pods + "\n"}[pods != ""]
	}
	x := mix{file: fields(), dropIns: map[string]string{}}
	for _, i := range random.Perm(len(dropInNames))[:pick(random, 0, 2, 4, 7)] {
		x.dropIns[dropInNames[i]] = fields()
	}
	addFlag := func(name, value string) { x.flags = append(x.flags, "--"+name+pick(random, "=", " ")+value) }
	if random.IntN(5) > 0 {
		addFlag("config-dir", dropInDir+pick(random, "", "", "/"))
	}
	for range pick(random, 0, 0, 0, 0, 1, 2, 3) {
		addFlag("cluster-dns", pick(random, address(), address()+","+address()))
	}
	for range pick(random, 0, 0, 0, 0, 1, 2, 3) {
		addFlag("max-pods", pick(random, count(), count(), count(), "0"))
	}
	random.Shuffle(len(x.flags), func(i, j int) { x.flags[i], x.flags[j] = x.flags[j], x.flags[i] })
	return x
}

func (x mix) install(t *testing.T, m *labMachine) {
	t.Helper()
	sh(t, "", fmt.Sprintf("rm -rf %[1]s; mkdir %[1]s", m.path(dropInDir)))
	m.write(kubeletConfigFile, kubeletConfig+x.file)
	for name, fields := range x.dropIns {
		m.write(path.Join(dropInDir, name), kubeletKind+fields)
	}
	m.setKubeletFlags(x.flags...)
}

// namesEmptyDir reports whether a copy of the machine cannot be told from one whose drop-ins were left behind.
func (x mix) namesEmptyDir() bool {
	isDropIn := func(name string) bool { return path.Ext(name) == ".conf" }
	return strings.Contains(strings.Join(x.flags, " "), "--config-dir") &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(x.dropIns)), isDropIn)
}

func testKubeletModel(t *testing.T, m *labMachine) {
	const mixes = 50
	layers := map[kubelet.Layer]string{
		kubelet.Default: "default",
		kubelet.File:    "file",
		kubelet.DropIn:  "drop-in",
		kubelet.Flag:    "flag",
	}
	outcomes := tally{}
	for seed := range uint64(mixes) {
		x := newMix(rand.New(rand.NewPCG(seed, 3)))
		x.install(t, m)
		served := parseConfigz(t, m.restartKubelet(t))

		onNode := readMachine(t, source.Options{Node: &files.Local{Root: m.path("/"), Hostname: m.name}})
		saved := readMachine(t, source.Options{Files: files.Find([]string{m.save(t)}, nil)})
		for key, want := range served {
			got := kubelet.Effective(onNode, key)
			if !got.IsKnown() || got.Or(kubelet.Value{}).Text != want {
				t.Errorf("seed %d: on the node the model gives %s %+v, and the kubelet %q, for %q", seed, key,
					got.Or(kubelet.Value{}), want, x)
			}
			outcomes[string(key)+" by "+layers[got.Or(kubelet.Value{}).Layer]]++

			isUnknown := x.namesEmptyDir() && got.Or(kubelet.Value{}).Layer != kubelet.Flag
			if got = kubelet.Effective(saved, key); got.IsKnown() == isUnknown ||
				(got.IsKnown() && got.Or(kubelet.Value{}).Text != want) {
				t.Errorf("seed %d: from a copy the model gives %s %+v %+v, and the kubelet %q, for %q", seed, key,
					got.Or(kubelet.Value{}), got.Gap(), want, x)
			}
		}
		if !x.namesEmptyDir() {
			outcomes["decided from a copy"]++
		}
		want := fmt.Sprintf("clusterDNS: %s, maxPods: %s", cmp.Or(served[machine.ClusterDNS], "none"), served[machine.MaxPods])
		if got := probeKubelet(t, m); got.Detail != want {
			t.Errorf("seed %d: --probe reads %+v, want %q", seed, got, want)
		}
	}
	var everyLayer []string
	for _, layer := range layers {
		everyLayer = append(everyLayer, "clusterDNS by "+layer, "maxPods by "+layer)
	}
	outcomes.require(t, 3, everyLayer...)
	if decided := outcomes["decided from a copy"]; decided < mixes/2 {
		t.Errorf("a copy decides only %d mixes", decided)
	}
}

func parseConfigz(t *testing.T, raw []byte) map[machine.Key]string {
	t.Helper()
	var configz struct {
		KubeletConfig struct {
			ClusterDNS []string
			MaxPods    int
		}
	}
	if err := json.Unmarshal(raw, &configz); err != nil {
		t.Fatal(err)
	}
	served := configz.KubeletConfig
	return map[machine.Key]string{
		machine.ClusterDNS: strings.Join(served.ClusterDNS, ","),
		machine.MaxPods:    strconv.Itoa(served.MaxPods),
	}
}

func readMachine(t *testing.T, opts source.Options) *machine.Machine {
	t.Helper()
	machines := machine.Machines.Seen(must(source.Gather(t.Context(), opts))(t).Clusters[0].After)
	if len(machines) != 1 {
		t.Fatalf("read %d machines, want one", len(machines))
	}
	return machines[0]
}

// probeKubelet waits, because only Ready nodes are asked, and a new kubelet may report that it is not.
func probeKubelet(t *testing.T, m *labMachine) (read report.Input) {
	t.Helper()
	eventually(t, "--probe asks the kubelet", func() bool {
		inputs := kubeseam(t, "AWS_ACCESS_KEY_ID=", "check", "--probe", "--only", dnsCheck, "-o", "json").report(t).Inputs
		i := slices.IndexFunc(inputs, func(input report.Input) bool { return input.Source == "configz of "+m.name })
		if i >= 0 {
			read = inputs[i]
		}
		return i >= 0
	})
	return read
}
