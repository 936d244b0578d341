package kube

import (
	"bytes"
	"runtime"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// batchSize is enough bytes for a goroutine to be worth starting, and few enough to stay in a core's cache.
const batchSize = 256 << 10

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
}

func (b *batch) run() {
	start, options := 0, replicaOptions()
	for i := range b.objects {
		o := &b.objects[i]
		o.At.options = options
		o.Record, o.Err = o.decode(b.raw[start:o.end], o.At)
		if o.Err != nil && bytes.HasPrefix(b.raw[start:o.end], []byte("{")) {
			o.Failed = Identify(b.raw[start:o.end])
		}
		start = o.end
	}
}

// A Queue decodes a list's objects on every core, and hands them to Use in their order, on the caller's goroutine.
type Queue struct {
	Use func(Decoded)

	filling  batch
	running  []*batch
	replicas Replicas
}

// Add takes a copy of an object's JSON.
func (q *Queue) Add(resource *Version, raw []byte, at Place) {
	q.AddWith(resource, resource.Decode, raw, at)
}

// AddWith is Add for an object in another encoding.
func (q *Queue) AddWith(resource *Version, decode Decoder, raw []byte, at Place) {
	q.filling.raw = append(q.filling.raw, raw...)
	q.filling.objects = append(q.filling.objects, Decoded{Resource: resource, At: at, decode: decode, end: len(q.filling.raw)})
	if len(q.filling.raw) < batchSize {
		return
	}
	full := &batch{q.filling.raw, q.filling.objects, make(chan struct{})}
	go func() {
		defer close(full.done)
		full.run()
	}()
	// Huge objects go one at a time, so that the limit on one bounds the memory.
	q.filling, q.running = batch{}, append(q.running, full)
	for len(q.running) > 2*runtime.GOMAXPROCS(0) || (len(q.running) > 0 && len(full.raw) > 4*batchSize) {
		q.filling = q.takeOldest()
	}
}

// takeOldest returns the batch emptied, for its memory to be used again.
func (q *Queue) takeOldest() batch {
	oldest := q.running[0]
	<-oldest.done
	q.running = q.running[1:]
	return q.use(oldest)
}

func (q *Queue) use(b *batch) batch {
	if q.replicas == nil {
		q.replicas = Replicas{}
	}
	for _, o := range b.objects {
		q.replicas.Share(o.Record)
		q.Use(o)
	}
	return batch{raw: b.raw[:0], objects: b.objects[:0]}
}

// Flush hands over all that was added.
func (q *Queue) Flush() {
	q.filling.run()
	for len(q.running) > 0 {
		q.takeOldest()
	}
	q.filling = q.use(&q.filling)
}
