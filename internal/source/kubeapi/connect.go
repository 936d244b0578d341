package kubeapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // for kubeconfigs that name this provider
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Someone is waiting at the terminal, so a server gets this long to show that it is there.
const (
	dialTimeout        = 4 * time.Second
	firstAnswerTimeout = 8 * time.Second
)

// Options are kubectl's flags.
type Options struct {
	Kubeconfig, Context string
	As                  string
	AsGroups            []string
	RequestTimeout      string
	UserAgent           string
	// Namespace is where a list is asked for if it is denied in all namespaces. If it is "", the context's is taken.
	Namespace string
	// Saved waits for the files of the same run, whose manifests may name further ConfigMaps. It may be nil.
	Saved func() snapshot.Reads
	// SignIns may be nil.
	SignIns *SignIns
}

// ErrNotConfigured means that there is no kubeconfig to use, as opposed to one that does not work.
var ErrNotConfigured = errors.New("no kubeconfig was found, so Kubernetes was not read (set KUBECONFIG or pass --kubeconfig)")

// A Client lists objects from one API server.
type Client struct {
	Hints Hints

	// Kubeconfig is the context in use, or nil inside a pod.
	Kubeconfig *machine.Kubeconfig

	rest   *rest.RESTClient
	config *rest.Config
	// namespace is the one that the user may have rights in, or "".
	namespace string
	saved     func() snapshot.Reads
}

// Connect loads the kubeconfig. It sends no request.
func Connect(opts Options) (*Client, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: opts.Context, Timeout: opts.RequestTimeout}
	overrides.AuthInfo.Impersonate, overrides.AuthInfo.ImpersonateGroups = opts.As, opts.AsGroups
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loadingRules(opts.Kubeconfig), overrides)

	config, err := loader.ClientConfig()
	raw, _ := loader.RawConfig()
	switch {
	case opts.Context != "" && len(raw.Contexts) > 0 && raw.Contexts[opts.Context] == nil:
		return nil, noSuchContext(opts.Context, &raw)
	case clientcmd.IsEmptyConfig(err) && len(raw.Contexts) > 0:
		return nil, errors.New("the kubeconfig has no usable current context; choose one with --context")
	case clientcmd.IsEmptyConfig(err):
		return nil, ErrNotConfigured
	case err != nil:
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}

	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"}) // to decode the Status of a refusal
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = opts.UserAgent
	config.QPS = -1 // one page of each list is in flight at most
	config.WarningHandler = rest.NoWarnings{}
	config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return impatient{next} })
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	context := contextOf(config, &raw, opts.Context)
	c := &Client{Hints: hintsFrom(config, context), rest: client, config: config}
	c.namespace, c.saved = opts.Namespace, opts.Saved
	if c.saved == nil {
		c.saved = func() snapshot.Reads { return nil }
	}
	if context.Context != "" {
		c.Kubeconfig = context
		c.namespace = cmp.Or(c.namespace, raw.Contexts[context.Context].Namespace)
	}
	return c, nil
}

func loadingRules(kubeconfig string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	rules.MigrationRules = nil // would copy files in the home folder
	return rules
}

// Request begins one of any verb. It is for fix: a read has no use for it.
func (c *Client) Request(verb string) *rest.Request { return c.rest.Verb(verb) }

var errNoAnswer = errors.New("no answer in time")

// impatient bounds the wait for the first answer. It sits beneath client-go's
// authentication, so the time that an exec plugin takes to sign in does not count.
type impatient struct{ next http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(request.URL.Path, "/version") {
		return t.next.RoundTrip(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(firstAnswerTimeout, func() { cancel(errNoAnswer) })
	defer timer.Stop()
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (t impatient) WrappedRoundTripper() http.RoundTripper { return t.next }

// Explain turns a failed request into one plain sentence.
func (c *Client) Explain(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return "Kubernetes was not read to the end: " + context.Cause(ctx).Error()
	}
	var certificate *tls.CertificateVerificationError
	var network *net.OpError
	var request *url.Error
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Sprintf("the API server at %s refused the kubeconfig's credentials, which may have expired", c.Hints.Server)
	case errors.As(err, &certificate):
		return fmt.Sprintf("the API server at %s has a certificate that the kubeconfig does not accept: %v", c.Hints.Server,
			certificate.Err)
	case errors.As(err, &network):
		return fmt.Sprintf("the API server at %s cannot be reached: %v", c.Hints.Server, network.Err)
	case errors.As(err, &request):
		cause, _, _ := strings.Cut(request.Err.Error(), "\n")
		if plugin, ok := strings.CutPrefix(cause, "getting credentials: exec: "); ok {
			return "the kubeconfig's credential plugin gave no credentials, which may have expired: " + plugin
		}
		return fmt.Sprintf("the API server at %s cannot be reached: %s", c.Hints.Server, cause)
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("the API server at %s failed to answer: %s", c.Hints.Server, cause)
}
