// Package files reads what people saved from kubectl, the AWS CLI, kops, nodes
// and logs. Files are recognised by content, and lists are streamed.
package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/source/kube"
	"github.com/kubeseam/kubeseam/internal/source/logs"
	"github.com/kubeseam/kubeseam/internal/source/node"
	"github.com/kubeseam/kubeseam/internal/source/spec"
	"github.com/kubeseam/kubeseam/internal/source/userdata"
)

// Options change how files are read.
type Options struct {
	// Namespace is given to manifests that name none.
	Namespace string
	// Progress, if not nil, is told the number of records in each file that has been read.
	Progress func(records int)
}

// Read reads the inputs side by side. It returns, in order, one read for each file or entry of an archive.
func Read(ctx context.Context, inputs []File, opts Options) []*snapshot.Read {
	unpacked := make([][]*file, len(inputs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, input := range inputs {
		group.Go(func() error {
			unpacked[i] = readInput(ctx, input, opts)
			return nil
		})
	}
	_ = group.Wait() // faults are in the reads
	files := slices.Concat(unpacked...)
	reads := make([]*snapshot.Read, len(files))
	var parts []*node.Part
	for i, f := range files {
		reads[i], parts = f.read, append(parts, f.parts...)
	}
	node.Assemble(parts)
	for _, f := range files {
		f.settleInMachine()
	}
	settleInstallers(files)
	settleCoverage(files)
	settleWrongForms(files)
	settleHealth(reads)
	return readsOf(files)
}

// A file is an input while it is being read.
type file struct {
	File
	opts  Options
	read  *snapshot.Read
	text  *text
	shape shape
	log   logs.Collector
	lists []savedList
	specs []*spec.Document

	// parts holds the file's own part of a machine, and then one for each pod's log within it.
	part                       *node.Part
	parts                      []*node.Part
	nodeLog                    node.Log
	joinLog                    logs.JoinLog
	kubeadm                    *snapshot.KubeadmConfig
	kubeletConfig, proxyConfig snapshot.Settings

	// collected is nil if a file of a snapshot could not be read.
	isCollected bool
	collected   *collected.Part

	documents int
	formats   []string
	unused    map[string]bool // kinds that were recognised, and that no check uses
	remark    string          // what the file is, should it yield nothing
	faults    []error
}

func newFile(input File, opts Options) *file {
	f := &file{File: input, opts: opts, read: &snapshot.Read{Source: input.Name}, unused: map[string]bool{}}
	f.part = node.NewPart(f.read)
	if input.Place != nil {
		f.part.Place = *input.Place
	}
	f.parts, f.nodeLog.Part = []*node.Part{f.part}, f.part
	return f
}

func (f *file) at(line int) fact.Origin { return fact.Origin{Source: f.Name, Line: line} }

func (f *file) recognise(format string) {
	if !slices.Contains(f.formats, format) {
		f.formats = append(f.formats, format)
	}
}

func (f *file) note(remark string) { f.remark = remark }

// fault notes an error after which the rest of the file can still be read.
func (f *file) fault(err error) { f.faults = append(f.faults, err) }

func (f *file) miss(kind *snapshot.Kind) { f.read.Miss(kind, kind.Command) }

func (f *file) parse(ctx context.Context, source io.Reader) error {
	f.text = newText(ctx, source)
	defer func() { f.text = nil }() // frees its buffer while the other files are read
	if reason := f.part.Place.Unused(); reason != "" && !f.Named {
		return skip(reason)
	}
	head := f.text.peek(headSize)
	if err := refuseBinary(head); err != nil {
		return cmp.Or(f.text.failure(), err)
	}
	if collected.Recognise(head[:min(len(head), glanceSize)]) && startsJSON(head) {
		return f.readCollected()
	}
	if f.part.Place.IsLog() || bytes.HasPrefix(head, podLogMark) && strings.HasSuffix(f.Name, "logs.txt") {
		f.note("holds no line that a check uses")
		return f.readLines(false, nil)
	}
	f.shape = sniff(head)
	glance := head[:min(len(head), glanceSize)]
	f.note(describeOther(glance))
	if err := refuseTerraform(f.Name, glance); err != nil {
		return err
	}
	describesNodes, readText := kube.DescribesNodes(glance), f.part.TextReader(head, f.shape.syntax != plainText)
	script, _ := unpaste(head)
	switch refusal := refuseText(glance); {
	case userdata.Recognise(script) || (f.part.Place.IsUserData() && f.shape.syntax == plainText):
		return f.readUserData()
	case describesNodes || readText != nil:
		return f.readLines(describesNodes, readText)
	case refusal != "":
		return skip(refusal)
	case f.shape.syntax == yamlSyntax:
		return f.readYAML()
	}
	return f.readJSON()
}

// conclude sets the read's status from all that happened.
func (f *file) conclude(err error) {
	if err != nil {
		f.fault(err)
	}
	f.log.Into(f.read)
	f.joinLog.Into(f.read)
	f.concludeMachine()
	if len(f.read.Records[snapshot.LogLines])+len(f.read.Records[snapshot.Joins]) > 0 || ((f.log.Logged || f.joinLog.Began) && len(f.formats) == 0) {
		f.recognise("log")
		f.note("holds no line that a check uses")
	}
	f.read.Format = cmp.Or(strings.Join(f.formats, ", "), "other")
	if f.opts.Progress != nil {
		count := 0
		for _, records := range f.read.Records {
			count += len(records)
		}
		f.opts.Progress(count)
	}

	switch {
	case len(f.faults) > 0:
		f.concludeFaulty()
	case f.read.Yields() || len(f.lists)+len(f.specs) > 0 || f.part.Kind != "":
		f.read.Status = snapshot.StatusRead
		f.describeContents()
	case len(f.unused) > 0:
		f.read.Status, f.read.Detail = snapshot.StatusSkipped, "no check uses "+strings.Join(slices.Sorted(maps.Keys(f.unused)), ", ")
		f.read.Routine = true
	case len(f.formats) > 0 && f.remark == unrecognised:
		f.read.Status, f.read.Detail, f.read.Routine = snapshot.StatusSkipped, "holds no entry", true
	default:
		f.read.Status, f.read.Detail = snapshot.StatusSkipped, f.remark
		f.read.Fatal = f.Named && len(f.formats) == 0
	}
}

func (f *file) concludeFaulty() {
	err := f.faults[0]
	var path *fs.PathError
	if errors.As(err, &path) {
		err = path.Err // the report names the file already
	}
	detail := err.Error()
	var limit limitError
	if more := len(f.faults) - 1; more > 0 && errors.As(f.faults[more], &limit) {
		detail += " (" + limit.Error() + ")"
	} else if more > 0 {
		detail += fmt.Sprintf(" (and %d more)", more)
	}
	var skipped skip
	var syntax *lineError
	switch {
	case errors.As(err, &skipped):
		f.read.Status, f.read.Detail, f.read.Fatal = snapshot.StatusSkipped, detail, f.Named
	// A file cut within its first document may not have got as far as a familiar key.
	case errors.As(err, &syntax) && !f.Named && !f.shape.familiar && len(f.formats) == 0 && (!errors.Is(err, errCutShort) || f.documents > 1):
		f.read.Status, f.read.Detail = snapshot.StatusSkipped, f.remark+" ("+detail+")"
	default:
		f.read.Fail(detail)
	}
}

// describeContents says what the file gave, and which of its fields were malformed.
func (f *file) describeContents() {
	counts := map[string]int{}
	var malformed []string
	for _, list := range f.lists {
		counts[list.kind.Name] += 0
	}
	for _, list := range f.read.Lists {
		counts[list.Kind.Name] += 0
	}
	for kind, records := range f.read.Records {
		if kind == snapshot.Plans {
			counts["resources in use"] += countResources(records)
			continue
		}
		counts[kind.Name] += len(records)
		for _, record := range records {
			if object, ok := record.(snapshot.Object); ok && len(object.Metadata().Malformed) > 0 {
				meta := object.Metadata()
				malformed = append(malformed, fmt.Sprintf("%s of %s (line %d)", meta.Malformed[0], meta.Key(), meta.From.Line))
			}
		}
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s: %d", name, counts[name]))
	}
	f.read.Detail = cmp.Or(strings.Join(parts, ", "), f.part.Kind)
	if len(malformed) > 0 {
		slices.Sort(malformed)
		f.read.Remark = "left out " + prose.Some(malformed, 1) + ", for a value of the wrong type"
	}
}
