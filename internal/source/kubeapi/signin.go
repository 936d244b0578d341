package kubeapi

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// mostPlugins bounds those that run at once. The AWS CLI takes about 100 MB each time.
const mostPlugins = 12

// SignIns runs the credential plugins of a run's clusters. A plugin that asks for a code, or opens a browser, saves what it
// gets. So those of one program and profile run one at a time until one has succeeded, and then the rest have nothing to ask.
type SignIns struct {
	// terminal is held by a plugin that may ask. It is nil where nobody can answer.
	terminal Terminal
	running  *semaphore.Weighted

	mu        sync.Mutex
	byProfile map[[2]string]*signIn
}

// A Terminal is shared by all who may ask the user something. Take waits until it is free.
type Terminal interface {
	Take(ctx context.Context) (release func(), err error)
}

type signIn struct {
	turn      *semaphore.Weighted
	hasWorked atomic.Bool
}

// NewSignIns takes a nil terminal where there is none.
func NewSignIns(terminal Terminal) *SignIns {
	return &SignIns{terminal: terminal, running: semaphore.NewWeighted(mostPlugins), byProfile: map[[2]string]*signIn{}}
}

// Run has the client's plugin give its credentials, which client-go keeps for the requests. It sends none itself.
func (s *SignIns) Run(ctx context.Context, c *Client) error {
	plugin := c.config.ExecProvider
	if s == nil || plugin == nil {
		return nil
	}
	in := s.of(plugin.Command, c.Hints.Profile)
	if err := in.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	if in.hasWorked.Load() {
		in.turn.Release(1)
		return s.runAmongOthers(ctx, c)
	}
	passOn := sync.OnceFunc(func() { in.turn.Release(1) })
	defer passOn()
	if s.terminal != nil && plugin.InteractiveMode != clientcmdapi.NeverExecInteractiveMode {
		release, err := s.terminal.Take(ctx)
		if err != nil {
			return err
		}
		defer release()
	} else {
		defer time.AfterFunc(firstAnswerTimeout, passOn).Stop() // it waits for nobody, so it hangs
	}
	err := c.runPlugin(ctx)
	if err == nil {
		in.hasWorked.Store(true)
	}
	return err
}

func (s *SignIns) of(command, profile string) *signIn {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{command, profile}
	if s.byProfile[key] == nil {
		s.byProfile[key] = &signIn{turn: semaphore.NewWeighted(1)}
	}
	return s.byProfile[key]
}

func (s *SignIns) runAmongOthers(ctx context.Context, c *Client) error {
	if err := s.running.Acquire(ctx, 1); err != nil {
		return err
	}
	release := sync.OnceFunc(func() { s.running.Release(1) })
	defer release()
	defer time.AfterFunc(firstAnswerTimeout, release).Stop() // one that hangs gives up its place
	return c.runPlugin(ctx)
}

// runPlugin returns when the context ends, although client-go cannot stop a plugin.
func (c *Client) runPlugin(ctx context.Context) error {
	config := rest.CopyConfig(c.config)
	config.WrapTransport = nil
	transport, err := rest.HTTPWrappersForConfig(config, unsent{})
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		request := &http.Request{URL: c.rest.Get().URL(), Header: http.Header{}}
		response, err := (&http.Client{Transport: transport}).Do(request.WithContext(ctx))
		if err == nil {
			err = response.Body.Close()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// unsent ends a request beneath client-go's authentication.
type unsent struct{}

func (unsent) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}
