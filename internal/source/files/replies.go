package files

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Several of the AWS CLI's replies can have the same top-level key. They are told apart by their shape,
// and those of one shape that do not name their resource by aws.NameReplies.

// A replyList is a list under the key of some reply.
type replyList struct {
	// reply is nil until an element has shown which one it is.
	reply   *aws.Reply
	records []snapshot.Record
	// misfits holds the elements that fit no reply which is read element by element.
	misfits []jsontext.Value
	faulty  bool
}

func isListReply(reply *aws.Reply) bool { return reply.IsList }

func (d *document) replyElement(key string, value []byte, line int) error {
	list := d.replies[key]
	candidates := []*aws.Reply{list.reply}
	if list.reply == nil {
		candidates = xslices.Filter(aws.RepliesWith(key), isListReply)
	}
	for _, reply := range candidates {
		records, err := reply.Decode(value, d.at(line))
		if errors.Is(err, aws.ErrOtherShape) {
			continue
		}
		if err != nil {
			list.faulty = true
			d.fault(atLine(line, err))
		}
		list.reply = reply
		list.records = append(list.records, records...)
		return nil
	}
	if len(list.records) > 0 {
		list.faulty = true
		d.fault(atLine(line, errors.New("an entry of "+key+" lacks its id")))
	} else if d.size += len(value); d.size <= maxObjectSize || list.misfits == nil {
		list.misfits = append(list.misfits, bytes.Clone(value))
	}
	return nil
}

func (d *document) finishReplies() {
	for key, reply := range xslices.InKeyOrder(d.replies) {
		d.finishReply(key, reply)
	}
	d.finishError()
	for key, member := range xslices.InKeyOrder(d.members) {
		switch {
		case d.replies[key] != nil: // keepWhole has put it among the members
		case key == "format_version":
			d.recognise("Terraform")
			d.note("an empty Terraform state; for a plan, use terraform show -json tfplan")
		case !d.keepWhole(key, member) && aws.IsUnusedReply(key):
			d.recognise("AWS")
			d.unused[key] = true
		}
	}
}

// keepWhole tries a value as each reply that is decoded whole, and reports whether one fits.
func (d *document) keepWhole(key string, value jsontext.Value) (fits bool) {
	for _, reply := range aws.RepliesWith(key) {
		if reply.IsList || (fits && reply.Unnamed == nil) || (reply.IsAlone && d.hasStrayKey(reply)) {
			continue
		}
		raw := value
		if reply.IsFlat {
			d.members[key] = value
			raw = d.raw()
		}
		records, err := reply.Decode(raw, d.at(d.line))
		if unused, ok := errors.AsType[aws.UnusedError](err); ok {
			d.recognise("AWS")
			d.note(unused.Error())
		} else if err != nil && !errors.Is(err, aws.ErrOtherShape) {
			d.fault(atLine(d.line, err))
		}
		d.keepReply(reply, records)
		fits = fits || len(records) > 0
	}
	return fits
}

func (d *document) keepReply(reply *aws.Reply, records []snapshot.Record) {
	for _, record := range records {
		d.recognise("AWS")
		if whole, isOfOtherKind := record.(snapshot.Whole); isOfOtherKind {
			d.read.Add(whole.Kind, whole.Record)
		} else {
			d.read.Add(reply.Kind, record)
		}
	}
}

// hasStrayKey reports whether the document has a member that does not belong beside the reply's.
func (d *document) hasStrayKey(reply *aws.Reply) bool {
	for key := range d.members {
		belongs := key == reply.Key || aws.IsPageToken(key) || aws.IsPageFlag(key) || key == "ResponseMetadata" ||
			slices.Contains(reply.Companions, key)
		if isOfAWS := aws.RepliesWith(key) != nil || aws.IsUnusedReply(key); !belongs && (reply.IsAlone || !isOfAWS) {
			return true
		}
	}
	return false
}

// continues reports whether the document is a page that another follows.
func (d *document) continues() bool {
	for key, value := range d.members {
		if (aws.IsPageToken(key) && d.text(key) != "") || (aws.IsPageFlag(key) && string(value) == "true") {
			return true
		}
	}
	return false
}

func (d *document) finishReply(key string, list *replyList) {
	reply := list.reply
	if all := aws.RepliesWith(key); len(all) == 1 {
		reply = all[0]
	} else if reply == nil && list.misfits == nil {
		reply = aws.EmptyReply(key, d.read.Source)
	} else if whole, _ := json.Marshal(list.misfits); reply == nil && len(list.misfits) > 0 && !list.faulty &&
		d.keepWhole(key, whole) {
		return
	}
	switch {
	case reply == nil && list.misfits == nil:
		d.recognise("AWS") // an empty list could be any of the replies, and so proves nothing
		return
	// An object of another kind can have a member with a reply's name, such as a load balancer's Subnets.
	case list.misfits != nil, d.hasStrayKey(reply) && (len(list.records) == 0 || reply.IsNested || reply.IsAlone):
		d.note("its " + key + " are not as the AWS CLI prints them; save the whole reply, without --query or jq")
		return
	}
	d.recognise("AWS")
	if d.continues() && !reply.IsComplete {
		aws.LeaveOpen(list.records)
	}
	d.keepReply(reply, list.records)
	if list.faulty {
		d.read.Miss(reply.Kind)
	} else if reply.IsComplete && (len(list.records) > 0 || !reply.NeedsEntries) && d.text("Prefix") == "" {
		mayBeCut := reply.CutAt > 0 && len(list.records) == reply.CutAt
		d.read.Lists = append(d.read.Lists, snapshot.List{
			Kind: reply.Kind, Scopes: vpcsOf(reply, list.records), Continues: d.continues() || mayBeCut,
		})
	}
}

// vpcsOf returns the scopes that a complete list covers, which is nil for all.
func vpcsOf(reply *aws.Reply, records []snapshot.Record) []string {
	if reply.Scope != snapshot.InVPC || len(records) == 0 {
		return nil
	}
	vpcs := []string{}
	for _, record := range records {
		if vpc := record.(snapshot.Scoped).Scope(); vpc != snapshot.Everywhere {
			vpcs = append(vpcs, vpc)
		}
	}
	return xslices.Distinct(vpcs)
}
