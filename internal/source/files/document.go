package files

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/aws"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
	"github.com/kubeseam/kubeseam/internal/source/terraform"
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

// A replyList is the list in an AWS reply.
type replyList struct {
	records []snapshot.Record
	// foreign is set if an element shows that the key means something else here.
	foreign bool
	faulty  bool
}

func (f *file) newDocument(line int) *document {
	f.documents++
	return &document{file: f, line: line, members: map[string]jsontext.Value{}, lines: map[string]int{}, replies: map[string]*replyList{}}
}

// isList reports whether a top-level key holds a list that may be too large to hold.
func isList(key string) bool {
	reply := aws.LookupReply(key)
	return key == "items" || key == logEventsKey || (reply != nil && reply.Streamed)
}

func (d *document) member(key string, value []byte, line int) error {
	if d.size += len(value); d.size > maxObjectSize {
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
		d.items = &itemList{document: d, kinds: map[*snapshot.Kind]bool{}, namespaces: map[string]bool{}}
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
	list := d.replies[key]
	records, err := aws.LookupReply(key).Decode(value, d.at(line))
	switch {
	case errors.Is(err, aws.ErrOtherShape) && len(list.records) == 0:
		list.foreign = true
	case errors.Is(err, aws.ErrOtherShape):
		list.faulty = true
		d.fault(atLine(line, errors.New("an entry of "+key+" lacks its id")))
	case err != nil:
		list.faulty = true
		d.fault(atLine(line, err))
	}
	list.records = append(list.records, records...)
	return nil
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
		d.read.Add(snapshot.ServerVersions, &snapshot.ServerVersion{Version: server.GitVersion, From: d.at(d.line)})
	}
}

func (d *document) finishReplies() {
	for _, key := range slices.Sorted(maps.Keys(d.replies)) {
		d.finishReply(key, d.replies[key])
	}
	for _, key := range slices.Sorted(maps.Keys(d.members)) {
		reply := aws.LookupReply(key)
		switch {
		case aws.IsUnusedReply(key):
			d.recognise("AWS")
			d.unused[key] = true
		case key == "format_version":
			d.recognise("Terraform")
			d.note("an empty Terraform state; for a plan, use terraform show -json tfplan")
		case reply != nil && !reply.Streamed:
			raw := d.members[key]
			if reply.Flat {
				raw, _ = json.Marshal(d.members) // they were valid JSON when they were read
			}
			records, err := reply.Decode(raw, d.at(d.line))
			if err != nil && !errors.Is(err, aws.ErrOtherShape) {
				d.fault(atLine(d.line, err))
			}
			d.keepReply(reply, records)
		}
	}
}

func (d *document) keepReply(reply *aws.Reply, records []snapshot.Record) {
	for _, record := range records {
		d.recognise("AWS")
		d.read.Add(reply.Kind, record)
	}
}

func (d *document) finishReply(key string, list *replyList) {
	reply, continues, stray := aws.LookupReply(key), false, false
	for other := range d.members {
		continues = continues || (aws.IsPageToken(other) && d.text(other) != "")
		stray = stray || (!aws.IsPageToken(other) && other != "ResponseMetadata" && aws.LookupReply(other) == nil && !aws.IsUnusedReply(other))
	}
	// An object of another kind can have a member with a reply's name, such as a load balancer's Subnets.
	if list.foreign || (stray && (len(list.records) == 0 || reply.Kind == snapshot.Zones)) {
		d.note("its " + key + " are not as the AWS CLI prints them; save the whole reply, without --query or jq")
		return
	}
	d.recognise("AWS")
	d.keepReply(reply, list.records)
	switch {
	case list.faulty:
		d.read.Miss(reply.Kind)
	case reply.Lists:
		covers := snapshot.List{Kind: reply.Kind, Continues: continues}
		if reply.ByVPC && len(list.records) > 0 {
			vpcs := snapshot.GroupBy(list.records, func(r snapshot.Record) []string { return []string{r.(interface{ VPCID() string }).VPCID()} })
			delete(vpcs, snapshot.Everywhere)
			covers.Scopes = slices.AppendSeq([]string{}, maps.Keys(vpcs))
		}
		d.read.Lists = append(d.read.Lists, covers)
	}
}
