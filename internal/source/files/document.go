package files

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A document is one top-level object of a file, in either syntax. The elements
// of its lists are converted as they come, and the other members at its end.
type document struct {
	*file
	line    int
	members map[string]jsontext.Value
	lines   map[string]int
	size    int
	// parsed is nil for JSON.
	parsed map[string]parsedMember

	items   *itemList
	replies map[string]*replyList
	plan    *terraform.Document
}

func (f *file) newDocument(line int) *document {
	f.documents++
	return &document{
		file:    f,
		line:    line,
		members: map[string]jsontext.Value{},
		lines:   map[string]int{},
		replies: map[string]*replyList{},
	}
}

// isList reports whether a top-level key holds a list that may be too large to hold.
func isList(key string) bool {
	return key == "items" || key == logEventsKey || slices.ContainsFunc(aws.RepliesWith(key), isListReply)
}

func (d *document) member(key string, value []byte, line int) error {
	d.size += len(value)
	if d.size > maxObjectSize {
		return errObjectTooLarge
	}
	if err := measure(value, maxObjectValues); err != nil {
		return err
	}
	if len(d.members) > maxObjectValues {
		return errTooManyValues
	}
	d.expectSize(d.size)
	d.members[key], d.lines[key] = bytes.Clone(value), line
	return nil
}

func (d *document) text(key string) string {
	var value string
	_ = json.Unmarshal(d.members[key], &value) // anything but a string counts as missing
	return value
}

func (d *document) beginList(key string) {
	if key == "items" && d.items == nil {
		d.items = &itemList{document: d, kinds: map[snapshot.Kind]bool{}, namespaces: map[string]bool{}}
		d.items.queue.Use = d.items.take
	} else if key != "items" && key != logEventsKey && d.replies[key] == nil {
		d.replies[key] = &replyList{}
	}
}

// element returns an error only if the rest of the list is not worth reading.
func (d *document) element(key string, value []byte, line int) error {
	if len(d.faults) > maxFaults {
		return errTooManyFaults
	}
	if err := measure(value, maxObjectValues); err != nil && key == "items" {
		return d.items.withhold(value, line, err)
	} else if err != nil {
		return err
	}
	switch key {
	case "items":
		return d.items.add(value, line)
	case logEventsKey:
		d.logRecord(value, line)
		return nil
	}
	return d.replyElement(key, value, line)
}

// abandon keeps what was read of a document that did not reach its end. It proves nothing absent.
func (d *document) abandon() {
	if d.items != nil {
		d.items.faulty = true
		d.items.finish()
	}
	for key, list := range d.replies {
		list.faulty = true
		d.finishReply(key, list)
	}
}

func (d *document) finish() {
	if d.items == nil && string(d.members["items"]) == "null" {
		d.beginList("items")
	}
	apiVersion, kind := d.text("apiVersion"), d.text("kind")
	switch {
	case d.plan != nil:
		d.finishTerraform()
	case d.items != nil:
		d.items.finish()
	case d.finishKustomization(apiVersion, kind):
	case d.finishMachine(apiVersion, kind):
	case d.finishInstaller(apiVersion, kind):
	case apiVersion != "" && kind != "":
		d.object(apiVersion, kind, d.raw(), d.line)
	case d.members["serverVersion"] != nil:
		d.finishVersion()
	case apiVersion != "" && d.members["data"] != nil:
		d.fault(atLine(d.line, errors.New("the object has no kind, so the file may be cut short")))
	case d.finishLogRecord():
	default:
		d.finishReplies()
	}
}

func (d *document) raw() []byte {
	raw, _ := json.Marshal(d.members, lenient.Syntax) // each member is valid JSON already
	return raw
}

func (d *document) finishVersion() {
	var server struct {
		GitVersion string `json:"gitVersion"`
	}
	if json.Unmarshal(d.members["serverVersion"], &server) == nil && server.GitVersion != "" {
		d.recognise("Kubernetes")
		d.read.Add(kube.ServerVersions, &kube.ServerVersion{Version: server.GitVersion, From: d.at(d.line)})
	}
}
