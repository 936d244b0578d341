package awsapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
)

// sharedReplies answers equal requests of several clusters with one reply, as when they list the same account's load balancers.
// It keeps bytes, so each cluster decodes records of its own. Only success is shared: a failure may be one caller's alone.
type sharedReplies struct {
	mu        sync.Mutex
	byRequest map[requestKey]*sharedReply
}

type requestKey struct {
	// principal keeps one role from reading with another's rights.
	principal string
	bucket
	method, url, target, body string
}

type sharedReply struct {
	// done is closed once the rest is set. The header stays nil if the request has failed.
	done   chan struct{}
	header http.Header
	body   []byte
}

type sender func(*http.Request) (*http.Response, error)

func (s *sharedReplies) do(principal string, from bucket, request *http.Request, send sender) (*http.Response, error) {
	body, err := takeBody(&request.Body)
	if err != nil {
		return nil, err
	}
	key := requestKey{principal, from, request.Method, request.URL.String(), request.Header.Get("X-Amz-Target"), string(body)}
	reply, isOwn := s.claim(key, isRetry(request))
	if isOwn {
		return reply.fetch(request, send)
	}
	select {
	case <-request.Context().Done():
		return nil, request.Context().Err()
	case <-reply.done:
	}
	if reply.header == nil {
		return send(request)
	}
	return &http.Response{
		StatusCode: http.StatusOK, Header: reply.header.Clone(), Request: request,
		Body: io.NopCloser(bytes.NewReader(reply.body)), ContentLength: int64(len(reply.body)),
	}, nil
}

// claim returns the reply to a request, and whether it is the caller's to fetch.
func (s *sharedReplies) claim(key requestKey, anew bool) (reply *sharedReply, isOwn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reply := s.byRequest[key]; reply != nil && !anew {
		return reply, false
	}
	if s.byRequest == nil {
		s.byRequest = map[requestKey]*sharedReply{}
	}
	s.byRequest[key] = &sharedReply{done: make(chan struct{})}
	return s.byRequest[key], true
}

// isRetry goes by the SDK's own header. What is kept for such a request may be the very reply that did not parse.
func isRetry(request *http.Request) bool {
	attempt, _, _ := strings.Cut(request.Header.Get("Amz-Sdk-Request"), ";")
	return attempt != "attempt=1"
}

func (r *sharedReply) fetch(request *http.Request, send sender) (*http.Response, error) {
	defer close(r.done)
	response, err := send(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	if r.body, err = takeBody(&response.Body); err != nil {
		return nil, err
	}
	r.header = response.Header.Clone()
	return response, nil
}

// takeBody reads a body, and leaves a copy in its place.
func takeBody(body *io.ReadCloser) ([]byte, error) {
	if *body == nil || *body == http.NoBody {
		return nil, nil
	}
	content, err := io.ReadAll(*body)
	err = errors.Join(err, (*body).Close())
	*body = io.NopCloser(bytes.NewReader(content))
	return content, err
}
