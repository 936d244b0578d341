package kubeapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// run follows the changes after a list until ctx ends. It calls suspect when the server may be gone.
func (i *informer) run(ctx context.Context, from *cursor, suspect func()) {
	nextPause := reconnectPauses(relistPause)
	for ; ctx.Err() == nil; from = i.list(ctx) {
		pause := relistPause
		var err error
		if from != nil {
			err = i.follow(ctx, from)
		}

		switch {
		case ctx.Err() != nil:
			return
		case from != nil && err == nil:
			continue // it is time for a new list
		case apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err):
			i.setListed(func(r *snapshot.Read) { r.Remark = "it may not be watched, so it is listed once a minute" })
		case err != nil || i.lastList().Fatal:
			// The list that follows mends the records, or marks them as failed.
			pause = nextPause()
			suspect()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// follow runs a reflector from the end of a list. It returns nil when ctx or relistAfter ends it, and otherwise why it stopped.
func (i *informer) follow(ctx context.Context, from *cursor) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if i.relistAfter > 0 {
		defer time.AfterFunc(i.relistAfter, func() { stop(nil) }).Stop()
	}
	source := &changeSource{informer: i, from: from, ctx: ctx, stop: stop}
	_ = cache.NewReflector(source, &change{}, source, 0).ListAndWatchWithContext(ctx) // the context's cause tells more
	stop(errors.New("the watch was cut"))
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// A change is an object from a watch, cut down to what the reflector and the informer need.
type change struct {
	metav1.PartialObjectMetadata
	raw jsontext.Value
}

// A changeSource is both ends of a reflector: the list and the watch that it reads, and the store that it writes.
type changeSource struct {
	*informer
	from *cursor
	ctx  context.Context
	// stop ends the reflector, which on some errors would otherwise try again in silence.
	stop context.CancelCauseFunc
}

// IsWatchListSemanticsUnSupported keeps the reflector from streaming a list that the informer has already read.
func (*changeSource) IsWatchListSemanticsUnSupported() bool { return true }

// List tells only where that list ended.
func (s *changeSource) List(metav1.ListOptions) (runtime.Object, error) {
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: s.from.version}}, nil
}

func (s *changeSource) Watch(options metav1.ListOptions) (watch.Interface, error) {
	// A stream that outlives its time is dead.
	ctx, cancel := context.WithTimeout(s.ctx, time.Duration(*options.TimeoutSeconds)*time.Second+stallTimeout)
	request := s.client.listRequest(s.from).SetHeader("Accept", "application/json").Timeout(0).MaxRetries(0)
	stream, err := request.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		Param("watch", "true").
		Stream(ctx)
	if err != nil {
		cancel()
		s.stop(err)
		return nil, err
	}
	decoder := changeDecoder{jsontext.NewDecoder(stream, lenient.Syntax), cancel}
	return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(http.StatusInternalServerError, "GET", "")), nil
}

func (s *changeSource) Add(object any) error      { return s.take(object.(*change), false) }
func (s *changeSource) Update(object any) error   { return s.take(object.(*change), false) }
func (s *changeSource) Delete(object any) error   { return s.take(object.(*change), true) }
func (*changeSource) Replace([]any, string) error { return nil }
func (*changeSource) Resync() error               { return nil }

func (s *changeSource) take(c *change, isGone bool) error {
	key := cache.MetaObjectToName(c).String()
	if !s.follows(key) {
		return nil
	}
	record, err := s.from.resource.Decode(
		c.raw,
		kube.Place{API: s.from.api, Origin: fact.Origin{Source: listSource(s.kind), Live: true}},
	)
	if err != nil {
		s.stop(err) // the reflector would only log it, and leave the old record
		return err
	}
	if record != nil {
		key = identityOf(record)
	}
	if isGone {
		record = nil
	}
	if s.store(key, record) {
		s.changed()
	}
	return nil
}

// A changeDecoder reads a watch's events.
type changeDecoder struct {
	stream *jsontext.Decoder
	cancel context.CancelFunc
}

func (d changeDecoder) Close() { d.cancel() }

func (d changeDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	if err := json.UnmarshalDecode(d.stream, &event); err != nil && (errors.Is(err, io.EOF) || isTransient(err)) {
		return "", nil, io.EOF // a proxy or --request-timeout may cut it, and the next one shows whether the server is there
	} else if err != nil {
		return "", nil, err
	}
	if event.Type == watch.Error {
		status := &metav1.Status{}
		return event.Type, status, json.Unmarshal(event.Object, status, lenient.Syntax)
	}
	c := &change{raw: event.Object}
	return event.Type, c, json.Unmarshal(event.Object, &c.PartialObjectMetadata, lenient.Syntax)
}
