package join

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	tokenutil "k8s.io/cluster-bootstrap/token/util"

	"github.com/kubeseam/kubeseam/internal/inet"
)

// A request is what the flags and the configuration file ask for.
type request struct {
	flags flags
	// config is nil without --config.
	config *configFile

	// address is zero if a discovery file is to supply it.
	address    inet.Address
	serverName string

	discoveryToken, discoveryFile string
	pins                          []string
	// timeout is 0 unless the user set one.
	timeout time.Duration

	bootstrapToken, certificateKey string
	nodeName                       string
	skipPhases                     []string
	controlPlane, dryRun           bool

	warnings []string
}

// ErrHelp means that the command line asks for the help text.
var ErrHelp = errors.New("help was asked for")

func parseRequest(words []string) (*request, error) {
	all, operands, err := splitWords(words)
	switch {
	case err != nil:
		return nil, err
	case all.last("help") == "true":
		return nil, ErrHelp
	case all.last(unsafeFlag) == "true":
		return nil, errUnpinned("--" + unsafeFlag + " is refused")
	case len(operands) > 0 && operands[0] == "phase":
		return nil, errors.New("single phases are not run; leave the others out with --skip-phases")
	case len(operands) > 1:
		return nil, fmt.Errorf("one address is taken, and %d words are not flags", len(operands))
	}
	r := &request{
		flags:          all,
		serverName:     all.last("tls-server-name"),
		discoveryFile:  all.last("discovery-file"),
		pins:           all.list("discovery-token-ca-cert-hash"),
		discoveryToken: cmp.Or(all.last("discovery-token"), all.last("token")),
		certificateKey: all.last("certificate-key"),
		bootstrapToken: cmp.Or(all.last("tls-bootstrap-token"), all.last("token")),
		controlPlane:   all.last("control-plane") == "true",
	}
	if len(operands) == 1 {
		if r.address, err = parseAddress(operands[0]); err != nil {
			return nil, err
		}
	}
	if path := all.last("config"); path != "" {
		if mixed := all.only(slices.Concat(discoveryFlags, controlPlaneFlags)...); len(mixed) > 0 {
			return nil, fmt.Errorf("--%s cannot be mixed with --config, as in kubeadm; set it in the file", mixed[0].name)
		}
		if err := r.readConfig(path); err != nil {
			return nil, fmt.Errorf("read --config %s: %w", path, err)
		}
	}
	if err := r.applyOverrides(); err != nil {
		return nil, err
	}
	return r, cmp.Or(r.validateDiscovery(), r.validateNode())
}

// applyOverrides takes the flags that win over the configuration file.
func (r *request) applyOverrides() (err error) {
	if value := r.flags.last("dry-run"); value != "" {
		r.dryRun = value == "true"
	}
	if phases := r.flags.list("skip-phases"); len(phases) > 0 {
		r.skipPhases = phases
	}
	if value := r.flags.last("discovery-timeout"); value != "" {
		if r.timeout, err = time.ParseDuration(value); err != nil || r.timeout <= 0 {
			return errors.New("--discovery-timeout must be a time such as 30s or 5m")
		}
	}
	if r.discoveryFile == "" {
		r.bootstrapToken = cmp.Or(r.bootstrapToken, r.discoveryToken)
	}
	host, _ := os.Hostname() // without one, validation asks for --node-name
	r.nodeName = strings.ToLower(
		strings.TrimSpace(cmp.Or(r.config.hostnameOverride(), r.flags.last("node-name"), r.nodeName, host)))
	if r.certificateKey != "" && !r.controlPlane {
		r.warnings = append(r.warnings, "--certificate-key is not used without --control-plane")
	}
	return nil
}

var (
	pinForm = regexp.MustCompile(`^(?i)sha256:[0-9a-f]{64}$`)
	keyForm = regexp.MustCompile(`^(?i)[0-9a-f]{64}$`)
)

func errUnpinned(problem string) error {
	return errors.New(problem + ": without a pin, anyone who has the token can pose as the cluster. " +
		"On a control-plane node, kubeadm token create --print-join-command prints the --discovery-token-ca-cert-hash to use")
}

func (r *request) validateDiscovery() error {
	for _, token := range []string{r.discoveryToken, r.bootstrapToken} {
		if token != "" && !tokenutil.IsValidBootstrapToken(token) {
			return errors.New("a token must be 6 lower-case letters or digits, a dot, and 16 more")
		}
	}
	if _, err := netip.ParseAddr(r.serverName); err != nil && r.serverName != "" &&
		len(validation.IsDNS1123Subdomain(strings.ToLower(r.serverName))) > 0 {
		return errors.New("--tls-server-name must be a host name or an IP address, without a port")
	}
	switch {
	case r.discoveryFile != "":
		return nil
	case r.address.IsZero():
		return errors.New("the API server's address is needed, as HOST:PORT (see kubeseam node join --help)")
	case r.discoveryToken == "":
		return errors.New("a token is needed: give --token, or discovery.bootstrapToken.token in --config")
	case len(r.pins) == 0:
		return errUnpinned("the CA's pin is needed")
	case slices.ContainsFunc(r.pins, func(pin string) bool { return !pinForm.MatchString(pin) }):
		return errors.New("a CA pin (--discovery-token-ca-cert-hash) must be sha256: and 64 hexadecimal digits")
	}
	return nil
}

func (r *request) validateNode() error {
	for _, f := range r.flags.without(keptBack...) {
		// A mistyped --token would otherwise be handed on as a flag of a newer kubeadm.
		text := strings.Join(f.words, " ")
		if r.secrets().mask(text) != text || !slices.Contains(knownFlags, f.name) && secretForms.MatchString(text) {
			name, _, _ := strings.Cut(f.words[0], "=")
			return fmt.Errorf("%s would put a token or a key on kubeadm's command line; check its spelling", name)
		}
	}
	if port := r.flags.last("apiserver-bind-port"); port != "" {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return errors.New("--apiserver-bind-port must be a port number")
		}
	}
	if r.controlPlane && r.certificateKey != "" && !keyForm.MatchString(r.certificateKey) {
		return errors.New("the certificate key must be 64 hexadecimal digits")
	}
	if len(validation.IsDNS1123Subdomain(r.nodeName)) > 0 {
		return fmt.Errorf("%q cannot be a Node's name; give one with --node-name", r.nodeName)
	}
	return nil
}

// onHost returns where a path of kubeadm's is found, which under --rootfs changes its root and works from there.
func (r *request) onHost(path string) string {
	if root := r.flags.last("rootfs"); root != "" && path != "" {
		return filepath.Join(root, filepath.Clean("/"+path))
	}
	return path
}

func (r *request) secrets() secrets {
	return secretsOf(r.discoveryToken, r.bootstrapToken, r.flags.last("token"), r.certificateKey)
}
