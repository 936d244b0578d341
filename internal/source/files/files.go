// Package files reads what people saved from kubectl, the AWS CLI, kops, nodes
// and logs. Files are recognised by content, and lists are streamed.
package files

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/installer"
	"github.com/kubeseam/kubeseam/internal/parse/nodefiles"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Options change how files are read.
type Options struct {
	// Namespace is given to manifests that name none.
	Namespace string
	// Progress, if not nil, is told the number of records in each file that has been read.
	Progress func(records int)

	// override is the namespace that a kustomization gives the file's objects, or "".
	override string
	// turn is held by the one file that may decode large objects.
	turn *sync.Mutex
}

// Read reads the inputs side by side. It returns, in order, one read for each file or entry of an archive.
func Read(ctx context.Context, inputs []File, opts Options) snapshot.Reads {
	opts.turn = new(sync.Mutex)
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
	settleCharts(files)
	settleKustomizations(ctx, files)
	reads := make(snapshot.Reads, len(files))
	var parts []*nodefiles.Part
	for i, f := range files {
		reads[i], parts = f.read, append(parts, f.parts...)
	}
	nodefiles.Assemble(parts)
	for _, f := range files {
		f.settleInMachine()
	}
	settleInstallers(files)
	settleCoverage(files)
	settleWrongForms(files)
	aws.NameReplies(reads)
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
	specs []*installer.Document
	// namespaces holds the names of the Namespace objects that were read from a cluster.
	namespaces []string
	// holdsObserved is set once an object of a kind that no check uses was read from a cluster.
	holdsObserved bool
	kustomization *kustomization
	// streams holds the logs of the pods or machines whose records a log shipper has put in the file.
	streams map[string]*nodefiles.Log
	hasTurn bool

	// parts holds the file's own part of a machine, and then one for each pod's log within it.
	part                       *nodefiles.Part
	parts                      []*nodefiles.Part
	nodeLog                    nodefiles.Log
	joinLog                    logs.JoinLog
	kubeadm                    *machine.KubeadmConfig
	kubeletConfig, proxyConfig machine.Settings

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
	f.part = nodefiles.NewPart(f.read)
	if input.Place != nil {
		f.part.Place = *input.Place
	}
	f.parts, f.nodeLog.Part = []*nodefiles.Part{f.part}, f.part
	return f
}

func (f *file) at(line int) fact.Origin { return fact.Origin{Source: f.Name, Line: line} }

func (f *file) recognise(format string) {
	f.formats = xslices.AppendNew(f.formats, format)
}

func (f *file) note(remark string) { f.remark = remark }

// fault notes an error after which the rest of the file can still be read.
func (f *file) fault(err error) { f.faults = append(f.faults, err) }

func (f *file) parse(ctx context.Context, source io.Reader) error {
	f.text = newText(ctx, source)
	defer f.endTurn()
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
	if isKustomizationName(f.Name) {
		f.shape.syntax = yamlSyntax
	}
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
	case !f.Named && f.part.Kind == "" && !f.part.Place.Certain && isProseOrCode(f.Name, head, f.shape):
		return errProseOrCode
	case describesNodes || readText != nil:
		return f.readLines(describesNodes, readText)
	case refusal != "":
		return skip(refusal)
	case f.shape.syntax == yamlSyntax:
		return f.readYAML()
	}
	return f.readJSON()
}
