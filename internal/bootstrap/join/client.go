package join

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

const (
	requestTimeout = 10 * time.Second // as in kubeadm's discovery
	// mostBytes is well above what the API server stores in one object.
	mostBytes = 8 << 20
)

// A client reads single objects from one server.
type client struct {
	server string
	http   *http.Client
	// leaf is the certificate of the last answer.
	leaf *x509.Certificate
}

func newClient(config *rest.Config) (*client, error) {
	config.UserAgent = "kubeseam"
	transport, err := rest.TransportFor(config)
	// client-go adds the token to every request, so a redirect would take it elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{
		server: strings.TrimSuffix(config.Host, "/"),
		http:   &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: stay},
	}, err
}

// A statusError is an answer other than 200.
type statusError int

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", int(e), http.StatusText(int(e))))
}

const (
	errUnauthorized = statusError(http.StatusUnauthorized)
	errForbidden    = statusError(http.StatusForbidden)
	errNotFound     = statusError(http.StatusNotFound)
)

func (c *client) get(ctx context.Context, path string, into any) error {
	body, state, err := download(ctx, c.http, c.server+path)
	if state != nil && len(state.PeerCertificates) > 0 {
		c.leaf = state.PeerCertificates[0]
	}
	if err == nil && json.Unmarshal(body, into) != nil {
		return errors.New("the answer is not that of a Kubernetes API server")
	}
	return err
}

func download(ctx context.Context, with *http.Client, address string) ([]byte, *tls.ConnectionState, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, nil, errors.New("not a valid URL")
	}
	response, err := with.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, failure.Err // without the URL, whose query may be a secret
	} else if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	if response.StatusCode != http.StatusOK {
		return nil, response.TLS, statusError(response.StatusCode)
	}
	body, err := readBounded(response.Body)
	return body, response.TLS, err
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return readBounded(file)
}

func readBounded(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, mostBytes+1))
	if len(data) > mostBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", mostBytes>>20)
	}
	return data, err
}

const (
	defaultTimeout = 5 * time.Minute // kubeadm's, for nodes that boot beside their control plane
	retryInterval  = time.Second
)

// A transient error is one that a later try may not meet.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// markTransient marks the failures of a server that is starting, busy or out of reach.
func markTransient(err error) error {
	status, isStatus := errors.AsType[statusError](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	if err == nil || isCertificate || errors.Is(err, http.ErrSchemeMismatch) ||
		isStatus && status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
		return err
	}
	return transient{err}
}

// retry repeats a try while its error is transient, until the time for discovery is up.
func (j *joiner) retry(ctx context.Context, try func(context.Context) error) error {
	timeout := cmp.Or(j.timeout, defaultTimeout)
	var cause error
	err := wait.PollUntilContextTimeout(
		ctx,
		retryInterval,
		timeout-time.Since(j.began),
		true,
		func(ctx context.Context) (bool, error) {
			err := try(ctx)
			if !errors.As(err, new(transient)) {
				return true, err
			}
			if cause == nil && ctx.Err() == nil {
				j.warn("%v; trying again", err)
			}
			if cause == nil || ctx.Err() == nil { // a try that was cut short tells less than the one before
				cause = err
			}
			return false, nil
		},
	)
	if cause != nil && wait.Interrupted(err) {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%w (gave up after %s; --discovery-timeout sets that)", cause, timeout))
	}
	return err
}
