package onnode

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
)

// replaceFlag gives each use of a flag the value, and leaves the quotes around it as they are.
func replaceFlag(text, flag, value string) string {
	use := regexp.MustCompile(`(--` + strings.ReplaceAll(flag, "-", "[-_]") + `(?:=|[ \t]+)\\?["']?)[^\s"'\\]*`)
	return use.ReplaceAllString(text, "${1}"+value)
}

func (n *Node) correctKubeletConfig() ([]step, error) {
	from := kubelet.Effective(n.files, machine.ClusterDNS).From()
	edit, err := n.editDocument(n.machine.nameOf(from.Source), n.otherDNS(), func(config map[string]any) {
		config["clusterDNS"] = []string{n.cluster.DNS.String()}
	})
	return []step{edit}, err
}

// editDocument returns the step that changes a file of JSON or YAML. It writes JSON, which readers of either take.
func (n *Node) editDocument(name string, fault error, edit func(map[string]any)) (step, error) {
	document, err := n.readDocument(name)
	if err != nil {
		return step{}, err
	}
	edit(document)
	text, err := json.MarshalIndent(document, "", "  ")
	return step{file: name, text: string(text) + "\n", why: fault.Error()}, err
}

func (n *Node) readDocument(name string) (map[string]any, error) {
	text, err := os.ReadFile(n.machine.onDisk(name))
	if err != nil {
		return nil, err
	}
	var document map[string]any
	// The parser's own words would quote the file.
	if yaml.Unmarshal(text, &document, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d }) != nil ||
		document == nil {
		return nil, fmt.Errorf("%s is not an object of JSON or YAML", n.machine.onDisk(name))
	}
	return document, nil
}
