package kubeapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

const (
	mostAttempts = 5
	firstPause   = 100 * time.Millisecond
	// longestPause also bounds what a server may ask for with Retry-After.
	longestPause = 5 * time.Second
	// stallTimeout is how long a request may go without a byte. The API server itself gives up after a minute.
	stallTimeout = 30 * time.Second
)

var errStalled = errors.New("the answer stalled")

// A damaged reply did not parse, as when a proxy cuts it short.
type damaged struct{ error }

func isTransient(err error) bool {
	var status apierrors.APIStatus
	var timeout net.Error
	var dial *net.OpError
	switch {
	case errors.As(err, &status):
		return status.Status().Code == http.StatusTooManyRequests || status.Status().Code >= http.StatusInternalServerError
	case errors.Is(err, errNoAnswer), errors.As(err, &dial) && dial.Op == "dial":
		return false // someone is waiting, and such a server is seldom back within seconds
	}
	return errors.As(err, new(damaged)) || errors.Is(err, errStalled) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		strings.Contains(err.Error(), "stream error") || (errors.As(err, &timeout) && timeout.Timeout())
}

// retry tries again after a transient failure, with growing pauses. The jitter keeps the lists from coming back together.
func retry(ctx context.Context, try func() error) (err error) {
	backoff := wait.Backoff{Duration: firstPause / 2, Factor: 3, Jitter: 1, Steps: mostAttempts}
	pause := wait.DelayFunc(func() time.Duration {
		asked, _ := apierrors.SuggestsClientDelay(err)
		return min(max(backoff.Step(), time.Duration(asked)*time.Second), longestPause)
	})
	attempts := 0
	_ = pause.Until(ctx, true, true, func(context.Context) (bool, error) { // the last failure says more than the context
		err = try()
		attempts++
		return err == nil || attempts == mostAttempts || !isTransient(err), nil
	})
	return err
}

// reconnectPauses doubles from a second up to the longest, and starts again after a time without a failure.
func reconnectPauses(longest time.Duration) wait.DelayFunc {
	backoff := wait.Backoff{Duration: time.Second, Factor: 2, Steps: math.MaxInt, Cap: longest}
	return backoff.DelayWithReset(clock.RealClock{}, 2*relistPause)
}

// download copies the answer to a request, and gives up on one that stalls.
func download(ctx context.Context, request *rest.Request, into *bytes.Buffer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer timer.Stop()
	into.Reset()
	stream, err := request.MaxRetries(0).Stream(ctx)
	if err == nil {
		_, err = into.ReadFrom(watched{stream, timer})
		err = errors.Join(err, stream.Close())
	}
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

type watched struct {
	io.Reader
	timer *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.timer.Reset(stallTimeout)
	return w.Reader.Read(p)
}

// getJSON asks for one document until use accepts it.
func (c *Client) getJSON(ctx context.Context, use func([]byte) error, path ...string) error {
	var body bytes.Buffer
	return retry(ctx, func() error {
		if err := download(ctx, c.rest.Get().AbsPath(path...).SetHeader("Accept", "application/json"), &body); err != nil {
			return err
		}
		if err := use(body.Bytes()); err != nil {
			return damaged{err}
		}
		return nil
	})
}
