package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/nodefiles"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// conclude sets the read's status from all that happened.
func (f *file) conclude(err error) {
	if err != nil {
		f.fault(err)
	}
	// A log that is copied while it is written can end within a record.
	if f.log.Logged && f.documents > 1 && len(f.formats) == 0 && len(f.faults) == 1 && errors.Is(f.faults[0], errCutShort) {
		f.faults = nil
	}
	if f.excuseFaults() {
		return
	}
	f.log.Into(f.read)
	f.joinLog.Into(f.read)
	f.concludeMachine()
	if len(f.read.Records[logs.Lines])+len(f.read.Records[machine.Joins]) > 0 ||
		((f.log.Logged || f.joinLog.Began) && len(f.formats) == 0) {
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
	case f.read.Yields() || len(f.lists)+len(f.specs) > 0 ||
		slices.ContainsFunc(f.parts, func(p *nodefiles.Part) bool { return p.Kind != "" }):
		f.read.Status = snapshot.StatusRead
		f.describeContents()
	case len(f.unused) > 0:
		f.read.Status, f.read.Detail = snapshot.StatusSkipped, "no check uses "+strings.Join(xslices.SortedKeys(f.unused),
			", ")
		f.read.Routine = true
		f.read.Incidental = !f.holdsObserved && f.read.Format == "Kubernetes"
	case len(f.formats) > 0 && f.remark == unrecognised:
		f.read.Status = snapshot.StatusSkipped
		f.read.Detail = "holds no entry"
		f.read.Routine = true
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
		f.read.Status = snapshot.StatusSkipped
		f.read.Detail = detail
		f.read.Fatal = f.Named
	// A file cut within its first document may not have got as far as a familiar key.
	case errors.As(err, &syntax) && !f.Named && !f.shape.familiar && len(f.formats) == 0 &&
		(!errors.Is(err, errCutShort) || f.documents > 1):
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
		counts[list.kind.Name()] += 0
	}
	for _, list := range f.read.Lists {
		counts[list.Kind.Name()] += 0
	}
	for kind, records := range f.read.Records {
		if kind == iac.Plans {
			counts["resources in use"] += countResources(records)
			continue
		}
		counts[kind.Name()] += len(records)
		for _, record := range records {
			if object, ok := record.(kube.Object); ok && len(object.Metadata().Malformed) > 0 {
				meta := object.Metadata()
				malformed = append(malformed, fmt.Sprintf("%s of %s (line %d)", meta.Malformed[0], meta.Key(), meta.From.Line))
			}
		}
	}
	var parts []string
	for name, count := range xslices.InKeyOrder(counts) {
		parts = append(parts, fmt.Sprintf("%s: %d", name, count))
	}
	f.read.Detail = cmp.Or(strings.Join(parts, ", "), f.part.Kind, f.read.Format)
	if len(malformed) > 0 && f.read.Remark == "" {
		slices.Sort(malformed)
		f.read.Remark = "left out " + prose.Some(malformed, 1) + ", for a value of the wrong type"
	}
}
