package kubelet

import (
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

func TestPrecedence(t *testing.T) {
	const dns, pods, unknown = machine.ClusterDNS, machine.MaxPods, "unknown"
	file := func(path string, key machine.Key, value string) *machine.ConfigFile {
		return &machine.ConfigFile{Path: path, Settings: machine.Settings{key: {Value: value}}}
	}
	files := []*machine.ConfigFile{
		file("/k/config", dns, "file"),
		file("/k/c.d/9.conf", dns, "nine"),
		file("/k/c.d/10.conf", dns, "ten"),
		file("/k/c.d/z.yaml", dns, "other"),
	}
	for _, test := range []struct {
		name, flags string
		key         machine.Key
		want        string
	}{
		{"the default", "", pods, "110"},
		{"drop-ins need their flag", "", dns, "file"},
		{"the last .conf in lexical order", "--config-dir=/k/c.d", dns, "nine"},
		{"list flags add up, and replace the files", "--config-dir=/k/c.d --cluster-dns=a --cluster-dns=b", dns, "a,b"},
		{"the last scalar flag", "--max-pods=5 --max-pods=7", pods, "7"},
		{"drop-ins that were not saved", "--config-dir=/k/lost.d", dns, unknown},
		{"a computed folder", "--config-dir=" + cmdline.Computed, dns, unknown},
		{"a file that was not saved", "--config=/k/lost", dns, unknown},
	} {
		command := cmdline.Parse(strings.Fields("--config=/k/config "+test.flags), fact.Origin{})
		got, known := Effective(&machine.Machine{Kubelet: machine.Program{Command: command, Configs: files}}, test.key).Get()
		if !known {
			got.Text = unknown
		}
		if got.Text != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got.Text, test.want)
		}
	}
}
