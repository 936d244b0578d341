package files

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/parse/nodefiles"
)

// logEventsKey holds the list in what aws logs get-log-events and filter-log-events print.
const logEventsKey = "events"

// A shippedLine is one line of a log, as journald, CloudWatch, Fluent Bit or Docker wraps it.
type shippedLine struct {
	// journald, and Fluent Bit's input for it, which strips underscores
	Journal     string `json:"MESSAGE"`
	JournalHost string `json:"_HOSTNAME"`
	Program     string `json:"SYSLOG_IDENTIFIER"`
	Hostname    string `json:"hostname"`
	// CloudWatch
	Message string `json:"message"`
	Stream  string `json:"logStreamName"`
	// Fluent Bit and Docker
	Log        string `json:"log"`
	Kubernetes struct {
		Namespace string `json:"namespace_name"`
		Pod       string `json:"pod_name"`
		Host      string `json:"host"`
	} `json:"kubernetes"`
}

// finishLogRecord takes the document if it is a wrapped line of a log.
func (d *document) finishLogRecord() bool {
	if d.members["MESSAGE"] == nil && d.members["log"] == nil && d.members["message"] == nil {
		return false
	}
	return d.logRecord(d.raw(), d.line)
}

// logRecord hands a wrapped line to the readers of logs, and reports whether it is one.
func (f *file) logRecord(raw []byte, number int) bool {
	var record shippedLine
	if !bytes.HasPrefix(raw, []byte("{")) || json.Unmarshal(raw, &record, lenient.Syntax) != nil {
		return false
	}
	// CloudWatch holds what Fluent Bit sent it as the message. The fields that it has are laid over the outer ones.
	if message := record.Message; strings.HasPrefix(message, "{") {
		_ = json.Unmarshal([]byte(message), &record, lenient.Syntax) // otherwise it is a controller's own line
	}
	text := cmp.Or(record.Log, record.Journal, record.Message)
	if text == "" {
		return false
	}
	if record.Program != "" {
		text = record.Program + ": " + text
	}
	f.log.Logged = f.log.Logged || record.Log != "" || record.Journal != "" || record.Stream != ""
	if !logSieve.holdsAny([]byte(text)) {
		return true
	}
	outer, stream := f.nodeLog, f.streamOf(record)
	f.nodeLog = *stream
	for line := range strings.Lines(text) {
		f.logLine([]byte(strings.TrimRight(line, "\r\n")), number)
	}
	*stream, f.nodeLog = f.nodeLog, outer
	return true
}

// streamOf keeps the logs of several machines or pods apart. A later line of one must not end another's complaint.
func (f *file) streamOf(record shippedLine) *nodefiles.Log {
	pod := ""
	if k := record.Kubernetes; k.Pod != "" && k.Namespace != "" {
		pod = k.Namespace + "/" + k.Pod
	}
	name := cmp.Or(record.Kubernetes.Host, record.JournalHost, record.Hostname, record.Stream)
	key := cmp.Or(pod, name)
	if f.streams[key] != nil {
		return f.streams[key]
	}
	part := f.part
	// A node's own folder holds only its own journal.
	if key != "" && !f.part.Place.Certain {
		part = nodefiles.NewPart(f.read)
		part.Pod, part.Stream = pod, name
		f.parts = append(f.parts, part)
	}
	if f.streams == nil {
		f.streams = map[string]*nodefiles.Log{}
	}
	f.streams[key] = &nodefiles.Log{Part: part}
	return f.streams[key]
}
