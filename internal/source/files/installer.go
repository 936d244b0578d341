package files

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/parse/installer"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A parsedMember is a top-level value as the YAML parser has it, with what makes its lines the file's.
type parsedMember struct {
	node       *yaml.Node
	lineOffset int
}

// shiftLines does not follow aliases, so each node moves once.
func shiftLines(node *yaml.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

// tree returns the document with the line of every field.
func (d *document) tree() (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for key, value := range xslices.InKeyOrder(d.members) {
		member, isYAML := d.parsed[key]
		if !isYAML {
			node, err := parseYAML(value, d.lines[key])
			if err != nil {
				return nil, err
			}
			if _, err := toJSON(node); err != nil { // it holds the limit on depth
				return nil, atLine(d.lines[key], err)
			}
			member = parsedMember{node, d.lines[key] - 1}
		}
		shiftLines(member.node, member.lineOffset)
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: d.lines[key]}, member.node)
	}
	return root, nil
}

// finishInstaller takes the document if it is one of kops or eksctl.
func (d *document) finishInstaller(apiVersion, kind string) bool {
	sort := installer.KindOf(apiVersion, kind, d.members["spec"])
	if sort == "" {
		return false
	}
	d.recognise(string(sort))
	if err := d.readInstaller(sort); err != nil {
		line := d.line
		if fault, ok := errors.AsType[*installer.Fault](err); ok {
			line = fault.Line
		}
		d.fault(atLine(line, err))
	}
	return true
}

func (d *document) readInstaller(kind installer.Kind) error {
	root, err := d.tree()
	if err != nil {
		return err
	}
	read, err := installer.Read(kind, root, d.at(d.line))
	if err != nil {
		return err
	}
	if kind == installer.KopsCluster {
		cluster, err := installer.Kops(d.raw(), d.at(d.line))
		if err != nil {
			return err
		}
		d.read.Add(iac.KopsSpecs, cluster)
	}
	d.specs = append(d.specs, read)
	if read.Plan != nil {
		d.read.Add(iac.Plans, read.Plan)
	}
	return nil
}

// looseInstaller takes an element of the list that kops get -o json prints.
func (f *file) looseInstaller(apiVersion, kind string, raw []byte, line int) bool {
	d := &document{file: f, line: line, lines: map[string]int{}}
	if installer.KindOf(apiVersion, kind, nil) == "" || json.Unmarshal(raw, &d.members, lenient.Syntax) != nil {
		return false
	}
	for key, value := range d.members {
		d.lines[key] = line
		_ = value.Compact(lenient.Syntax) // its lines within the element are lost, so all get the element's
		d.members[key] = value
	}
	return d.finishInstaller(apiVersion, kind)
}

// settleInstallers waits for all files, since kops keeps a cluster and its instance groups apart.
func settleInstallers(files []*file) {
	var all []*installer.Document
	for _, f := range files {
		all = append(all, f.specs...)
	}
	strays := installer.Join(all)
	for _, f := range files {
		isStray := func(d *installer.Document) bool { return slices.Contains(strays, d) }
		switch {
		case len(f.specs) == 0 || f.read.Status != snapshot.StatusRead:
		case !slices.ContainsFunc(f.specs, isStray):
			if !f.read.Yields() {
				f.read.Detail = "instance groups"
			}
		case f.read.Yields():
			f.read.Remark = "left out the instance groups whose Cluster on AWS was not given"
		default:
			f.read.Status, f.read.Detail = snapshot.StatusSkipped, "instance groups of kops without their Cluster; add the output of kops get cluster NAME -o yaml"
		}
	}
}
