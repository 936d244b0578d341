package join

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/config"
)

const joinKind = "JoinConfiguration"

// A configFile is the user's --config. It stays untyped, so that the fields of any kubeadm survive.
type configFile struct {
	join         map[string]any
	others       [][]byte
	kubeletFlags []machine.Flag
}

// joinFields are those in use, of v1beta3 and v1beta4.
type joinFields struct {
	DryRun     bool     `json:"dryRun"`
	SkipPhases []string `json:"skipPhases"`
	Discovery  struct {
		BootstrapToken *struct {
			Token    string   `json:"token"`
			Endpoint string   `json:"apiServerEndpoint"`
			Pins     []string `json:"caCertHashes"`
			Unsafe   bool     `json:"unsafeSkipCAVerification"`
		} `json:"bootstrapToken"`
		File *struct {
			Path string `json:"kubeConfigPath"`
		} `json:"file"`
		TLSBootstrapToken string          `json:"tlsBootstrapToken"`
		Timeout           metav1.Duration `json:"timeout"`
	} `json:"discovery"`
	Timeouts struct {
		Discovery metav1.Duration `json:"discovery"`
	} `json:"timeouts"`
	NodeRegistration struct {
		Name string `json:"name"`
	} `json:"nodeRegistration"`
	ControlPlane *struct {
		CertificateKey string `json:"certificateKey"`
	} `json:"controlPlane"`
}

func (r *request) readConfig(path string) error {
	text, err := readFile(r.onHost(path))
	if err != nil {
		return err
	}
	r.config = new(configFile)
	raw, err := r.config.split(text)
	if err != nil {
		return err
	}
	var fields joinFields
	var shared machine.KubeadmConfig
	if err := cmp.Or(json.Unmarshal(raw, &fields), config.AddKubeadm(&shared, raw, fact.Origin{})); err != nil {
		return err
	}
	r.config.kubeletFlags = shared.KubeletFlags.Flags
	return cmp.Or(r.takeFields(fields), r.config.validateLabels())
}

// split reads the documents with kubeadm's own libraries, and returns the JoinConfiguration as JSON.
func (c *configFile) split(text []byte) (join []byte, err error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		var members map[string]any
		raw, invalid := yaml.YAMLToJSON(document)
		if err = cmp.Or(err, invalid, json.Unmarshal(raw, &members)); err != nil {
			return nil, errUnparsed("YAML", err)
		}
		switch version, _ := members["apiVersion"].(string); {
		case members == nil:
		case members["kind"] != joinKind || !config.IsKubeadm(version):
			c.others = append(c.others, document)
		case join != nil:
			return nil, errors.New("it has two documents of the kind " + joinKind)
		default:
			join, c.join = raw, members
		}
	}
	if join == nil {
		return nil, errors.New("it has no " + joinKind + " of kubeadm.k8s.io")
	}
	return join, nil
}

var lineNumber = regexp.MustCompile(`yaml: (line \d+)`)

// errUnparsed keeps only the place, since a parser may quote a secret.
func errUnparsed(format string, err error) error {
	if match := lineNumber.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("it is not valid %s, at %s of a document", format, match[1])
	}
	return fmt.Errorf("it is not valid %s", format)
}

func (r *request) takeFields(fields joinFields) error {
	discovery := fields.Discovery
	r.dryRun = fields.DryRun
	r.skipPhases = fields.SkipPhases
	r.nodeName = fields.NodeRegistration.Name
	r.bootstrapToken, r.timeout = discovery.TLSBootstrapToken, max(0,
		cmp.Or(fields.Timeouts.Discovery.Duration, discovery.Timeout.Duration))
	if fields.ControlPlane != nil {
		r.controlPlane, r.certificateKey = true, fields.ControlPlane.CertificateKey
	}
	token := discovery.BootstrapToken
	switch {
	case token != nil && token.Unsafe:
		return errUnpinned("discovery.bootstrapToken.unsafeSkipCAVerification is refused")
	case (token == nil) == (discovery.File == nil):
		return errors.New("its discovery must have either bootstrapToken or file")
	case token == nil:
		r.discoveryFile = discovery.File.Path
		return nil
	}
	r.discoveryToken, r.pins = token.Token, token.Pins
	if token.Endpoint == "" {
		return nil
	}
	address, err := parseAddress(token.Endpoint)
	r.address = cmp.Or(r.address, address)
	if err == nil && !r.address.Is(address) {
		r.warnings = append(r.warnings,
			fmt.Sprintf("%s is used in place of the file's apiServerEndpoint, %s", r.address, address))
	}
	return err
}

func (c *configFile) validateLabels() error {
	for _, f := range c.kubeletFlags {
		for label := range strings.SplitSeq(f.Value, ",") {
			if key, _, _ := strings.Cut(strings.TrimSpace(label), "="); f.Name == "node-labels" && machine.IsReservedLabel(key) {
				return fmt.Errorf(
					"the kubelet may not set the label %s, and would not start; take it out of node-labels, and set it with kubectl label after the join",
					key,
				)
			}
		}
	}
	return nil
}

func (c *configFile) hostnameOverride() (name string) {
	if c == nil {
		return ""
	}
	for _, f := range c.kubeletFlags {
		if f.Name == "hostname-override" {
			name = f.Value
		}
	}
	return name
}

// configFor returns the configuration that kubeadm is given: the user's, or else the flags in that version of the API.
func (r *request) configFor(apiVersion, discoveryFile string) ([]byte, error) {
	join, others := map[string]any{"apiVersion": apiVersion, "kind": joinKind}, [][]byte(nil)
	if r.config != nil {
		join, others = maps.Clone(r.config.join), r.config.others
	}
	delete(join, "dryRun")
	// With tlsBootstrapToken, kubeadm would drop tls-server-name. The token is in the discovery file instead.
	discovery := member(join, "discovery")
	delete(discovery, "bootstrapToken")
	delete(discovery, "tlsBootstrapToken")
	discovery["file"] = map[string]any{"kubeConfigPath": discoveryFile}

	set := func(value string, path ...string) {
		if last := len(path) - 1; value != "" {
			member(join, path[:last]...)[path[last]] = value
		}
	}
	set(r.flags.last("node-name"), "nodeRegistration", "name")
	set(r.flags.last("cri-socket"), "nodeRegistration", "criSocket")
	set(r.flags.last("patches"), "patches", "directory")
	if r.controlPlane {
		endpoint := member(join, "controlPlane", "localAPIEndpoint")
		if port, err := strconv.Atoi(r.flags.last("apiserver-bind-port")); err == nil {
			endpoint["bindPort"] = port
		}
		set(r.flags.last("apiserver-advertise-address"), "controlPlane", "localAPIEndpoint", "advertiseAddress")
		set(r.certificateKey, "controlPlane", "certificateKey")
	}
	text, err := yaml.Marshal(join)
	return bytes.Join(slices.Concat([][]byte{text}, others), []byte("\n---\n")), err
}

// member returns the mapping at a path, and makes it if there is none.
func member(in map[string]any, path ...string) map[string]any {
	for _, name := range path {
		next, ok := in[name].(map[string]any)
		if !ok {
			next = map[string]any{}
			in[name] = next
		}
		in = next
	}
	return in
}
