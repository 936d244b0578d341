package kube

import (
	"bytes"
	"runtime"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// batchSize is enough bytes for a goroutine to be worth starting, and few enough to stay in a core's cache.
const batchSize = 384 << 10

// A batch is larger than hugeBatch only if one object is far above the usual.
const hugeBatch = 1 << 20

// A Decoded is the outcome of one object.
type Decoded struct {
	Resource *Version
	At       Place
	Record   snapshot.Record
	Err      error
	// Failed is which object it is, if there is an error.
	Failed Identity

	decode Decoder
	end    int
}

type batch struct {
	raw     []byte
	objects []Decoded
	done    chan struct{}
	decoder *listDecoder
}

// spareBatches holds emptied ones. Most lists fill one at most, and would otherwise each grow their own.
var spareBatches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) run() {
	if b.decoder == nil {
		b.decoder = newListDecoder()
	}
	start := 0
	for i := range b.objects {
		o := &b.objects[i]
		o.At.list = b.decoder
		o.Record, o.Err = o.decode(b.raw[start:o.end], o.At)
		if o.Err != nil && bytes.HasPrefix(b.raw[start:o.end], []byte("{")) {
			o.Failed = Identify(b.raw[start:o.end])
		}
		start = o.end
	}
	b.decoder.pod = corev1.Pod{} // it may be huge, and the batch may lie idle
}

// A Queue decodes a list's objects on every core, and hands them to Use in their order, on the caller's goroutine.
type Queue struct {
	Use func(Decoded)

	filling  *batch
	running  []*batch
	replicas Replicas
}

// Add takes a copy of an object's JSON.
func (q *Queue) Add(resource *Version, raw []byte, at Place) {
	q.AddWith(resource, resource.Decode, raw, at)
}

// AddWith is Add for an object in another encoding.
func (q *Queue) AddWith(resource *Version, decode Decoder, raw []byte, at Place) {
	if q.filling == nil {
		q.filling = spareBatches.Get().(*batch)
	}
	q.filling.raw = append(q.filling.raw, raw...)
	q.filling.objects = append(q.filling.objects, Decoded{Resource: resource, At: at, decode: decode, end: len(q.filling.raw)})
	if len(q.filling.raw) < batchSize {
		return
	}
	full, isHuge := q.filling, len(q.filling.raw) > hugeBatch
	full.done = make(chan struct{})
	go func() {
		full.run()
		close(full.done)
	}()
	// Huge objects go one at a time, so that the limit on one bounds the memory.
	q.filling, q.running = nil, append(q.running, full)
	for len(q.running) > 2*runtime.GOMAXPROCS(0) || (len(q.running) > 0 && isHuge) {
		q.takeOldest()
	}
}

func (q *Queue) takeOldest() {
	oldest := q.running[0]
	<-oldest.done
	q.running = q.running[1:]
	q.use(oldest)
}

// use hands over the objects of a batch, and leaves its memory for another.
func (q *Queue) use(b *batch) {
	for _, o := range b.objects {
		q.replicas.Share(o.Record)
		q.Use(o)
	}
	if cap(b.raw) > 2*hugeBatch {
		return
	}
	clear(b.objects)
	b.raw, b.objects = b.raw[:0], b.objects[:0]
	spareBatches.Put(b)
}

// Flush hands over all that was added.
func (q *Queue) Flush() {
	last := q.filling
	if q.filling = nil; last != nil {
		last.run()
	}
	for len(q.running) > 0 {
		q.takeOldest()
	}
	if last != nil {
		q.use(last)
	}
}
