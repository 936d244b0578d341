package kube

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The proxies that only a Listening tells. Container.Software does not know them, since their other roles are not modelled.
const (
	Traefik      Software = "Traefik"
	HAProxy      Software = "HAProxy"
	EnvoyGateway Software = "Envoy Gateway"
	IstioGateway Software = "Istio's gateway"
)

// The labels with which Envoy Gateway says whose pods it has made. Pods that serve a whole class have only the last.
const (
	EnvoyOwnerName      = "gateway.envoyproxy.io/owning-gateway-name"
	EnvoyOwnerNamespace = "gateway.envoyproxy.io/owning-gateway-namespace"
	EnvoyOwnerClass     = "gateway.envoyproxy.io/owning-gatewayclass"
)

// Listening is what a known proxy's container and pod say of its ports.
type Listening struct {
	Proxy Software `json:"Proxy"`
	// Ports is empty for a proxy that takes them from Gateways.
	Ports []ProxyPort `json:"Ports"`
	// ConfigMap is the key of the one that has its further settings, or "".
	ConfigMap string `json:"ConfigMap"`
	// RequiresHeader is set if the pod itself asks for the PROXY header on all its listeners.
	RequiresHeader bool `json:"RequiresHeader"`
	// IsHidden is set if any of this may come from a file or a variable, or did not parse.
	IsHidden bool `json:"IsHidden"`
}

// A PortUse is what a proxy does with a port.
type PortUse string

// The values of PortUse.
const (
	ClearPort  PortUse = "clear"
	TLSPort    PortUse = "tls"
	EitherPort PortUse = "either"
	HealthPort PortUse = "health"
)

// A ProxyPort is a port on which a proxy listens.
type ProxyPort struct {
	Number int32   `json:"Number"`
	Use    PortUse `json:"Use"`
	// Name is the flag that sets it, or Traefik's entry point in lower case.
	Name string `json:"Name"`
	// TakesHeader is set for an entry point of Traefik that reads the PROXY header.
	TakesHeader bool `json:"TakesHeader"`
}

// listeningOf returns nil for a container that is no known proxy. kept is what has been kept of it so far.
func listeningOf(kept *Container, c *corev1.Container, pod *metav1.ObjectMeta, variables *variables) *Listening {
	switch program := kept.Program(); {
	case kept.Software() == IngressNginx:
		return listeningByFlags(IngressNginx, commandOf(c, variables), variables,
			ProxyPort{Number: 80, Use: ClearPort, Name: "http-port"},
			ProxyPort{Number: 443, Use: TLSPort, Name: "https-port"},
			ProxyPort{Number: 10254, Use: HealthPort, Name: "healthz-port"})
	case program == "kubernetes-ingress" && strings.Contains(c.Image+c.Name+pod.Labels["app.kubernetes.io/instance"], "haproxy"),
		program == "kubernetes-ingress" && slices.ContainsFunc(c.Args, isBindFlag):
		plain, secure := int32(8080), int32(8443)
		if bindsLowPorts.MatchString(kept.Tag()) {
			plain, secure = 80, 443
		}
		return listeningByFlags(HAProxy, commandOf(c, variables), variables,
			ProxyPort{Number: plain, Use: ClearPort, Name: "http-bind-port"},
			ProxyPort{Number: secure, Use: TLSPort, Name: "https-bind-port"},
			ProxyPort{Number: 1042, Use: HealthPort, Name: "healthz-bind-port"})
	case program == "traefik" || program == "mirrored-library-traefik":
		return traefikListening(c, variables)
	case (program == "envoy" || c.Name == "envoy") && pod.Labels[EnvoyOwnerName]+pod.Labels[EnvoyOwnerClass] != "":
		return &Listening{Proxy: EnvoyGateway}
	case program == "proxyv2" && slices.Contains(c.Args, "router"),
		program == "auto" && strings.Contains(pod.Annotations["inject.istio.io/templates"], "gateway"):
		return istioListening(c, pod)
	}
	return nil
}

// bindsLowPorts matches the releases of HAProxy's controller before 1.11, which took 80 and 443 by default.
var bindsLowPorts = regexp.MustCompile(`^v?1\.(\d|10)(\D|$)`)

func isBindFlag(word string) bool { return strings.HasPrefix(word, "--http-bind-port") }

// listeningByFlags is for a proxy that has a flag for each of its ports, which come with their defaults.
func listeningByFlags(proxy Software, words []string, variables *variables, ports ...ProxyPort) *Listening {
	forms := map[string]flagForm{"configmap": valueFlag}
	for _, port := range ports {
		forms[port.Name] = valueFlag
	}
	var given Container
	keepFlags(&given, words, variables, forms)
	l := &Listening{Proxy: proxy, Ports: ports, IsHidden: hasHiddenFlags(words)}
	for i, port := range ports {
		if value, isSet := given.Flags[port.Name]; isSet {
			ports[i].Number = portIn(value)
			l.IsHidden = l.IsHidden || ports[i].Number == 0
		}
	}
	if key := given.Flags["configmap"]; IsObjectKey(key) {
		l.ConfigMap = key
	} else if key != "" {
		l.IsHidden = true
	}
	return l
}

var objectKey = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}/[a-z0-9][a-z0-9.-]{0,252}$`)

// IsObjectKey reports whether the API server would take the text for a namespace and a name.
func IsObjectKey(text string) bool { return objectKey.MatchString(text) }

// portIn returns 0 for what is no port.
func portIn(text string) int32 {
	if number, err := strconv.ParseUint(text, 10, 16); err == nil {
		return int32(number)
	}
	return 0
}

// traefikOptions returns its static options by their names in lower case. Traefik takes a file if it finds one, else its
// flags if it has any, else its variables. isWhole is false if some may be out of sight.
func traefikOptions(c *corev1.Container, variables *variables) (options map[string]string, isWhole bool) {
	options = map[string]string{}
	words := commandOf(c, variables)
	for i, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			value = words[i+1]
		}
		if strings.HasPrefix(name, "-") {
			options[strings.ToLower(strings.TrimLeft(name, "-"))] = variables.expand(value)
		}
	}
	_, namesFile := options["configfile"]
	isWhole = !namesFile && !hasHiddenFlags(words) && !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool {
		return traefikFile.MatchString(m.MountPath)
	})
	if len(options) > 0 {
		return options, isWhole
	}
	for _, env := range c.Env {
		if name, isOption := strings.CutPrefix(env.Name, "TRAEFIK_"); isOption {
			found, _ := variables.lookup(env.Name)
			options[strings.ToLower(strings.ReplaceAll(name, "_", "."))] = found.value
			isWhole = isWhole && (found.isKnown || !strings.HasPrefix(name, "ENTRYPOINTS_"))
		}
	}
	return options, isWhole && len(c.EnvFrom) == 0
}

var (
	traefikFile = regexp.MustCompile(`^/etc/traefik/?$|/traefik\.(toml|ya?ml)$`)
	entryOption = regexp.MustCompile(`^entrypoints\.([\w-]{1,63})\.(address|http\.tls|proxyprotocol)(\.|$)`)
)

func traefikListening(c *corev1.Container, variables *variables) *Listening {
	options, isWhole := traefikOptions(c, variables)
	points := map[string]ProxyPort{}
	for name, value := range xslices.InKeyOrder(options) {
		match := entryOption.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		// A router can add TLS to any entry point.
		point := cmp.Or(points[match[1]], ProxyPort{Name: match[1], Use: EitherPort})
		isOn := !strings.EqualFold(value, "false")
		switch address, protocol, _ := strings.Cut(value, "/"); {
		case match[2] == "address" && !strings.EqualFold(protocol, "udp"):
			point.Number = portIn(address[strings.LastIndexByte(address, ':')+1:])
			isWhole = isWhole && point.Number != 0
		case match[2] == "address":
		case strings.ContainsAny(value, "${<") && (match[3] == "" || strings.HasSuffix(name, ".insecure")):
			isWhole = false
		case match[2] == "proxyprotocol":
			point.TakesHeader = point.TakesHeader || isOn
		case isOn:
			point.Use = TLSPort
		}
		points[match[1]] = point
	}
	l := &Listening{Proxy: Traefik}
	for _, point := range xslices.InKeyOrder(points) {
		if point.Number != 0 {
			l.Ports = append(l.Ports, point)
		}
	}
	l.IsHidden = !isWhole || len(l.Ports) == 0
	return l
}

// istiodAddress gives the revision, with its dash, and the namespace of the control plane.
var istiodAddress = regexp.MustCompile(`^istiod(-[a-z0-9-]+)?\.([a-z0-9-]+)\.svc\b`)

func istioListening(c *corev1.Container, pod *metav1.ObjectMeta) *Listening {
	l := &Listening{Proxy: IstioGateway, ConfigMap: "istio-system/istio"}
	if revision := pod.Labels["istio.io/rev"]; revision != "default" && IsObjectKey(l.ConfigMap+"-"+revision) && revision != "" {
		l.ConfigMap += "-" + revision
	}
	configs := []string{pod.Annotations["proxy.istio.io/config"]}
	for _, env := range c.Env {
		if env.Name == "PROXY_CONFIG" { // the injector's copy of the mesh's defaults and the annotation
			configs = append(configs, env.Value)
		}
		if match := istiodAddress.FindStringSubmatch(env.Value); match != nil && env.Name == "CA_ADDR" {
			l.ConfigMap = match[2] + "/istio" + match[1]
		}
	}
	for _, text := range configs {
		has, isParsed := hasMember(text, "gatewayTopology", "proxyProtocol")
		l.RequiresHeader, l.IsHidden = l.RequiresHeader || has, l.IsHidden || !isParsed
	}
	return l
}

// hasMember reports whether a YAML object has something other than null at a path.
func hasMember(text string, path ...string) (has, isParsed bool) {
	documents, err := config.Documents(text)
	if len(documents) == 0 {
		return false, err == nil
	}
	var value any = config.Decode(documents[0])
	for _, name := range path {
		members, isObject := value.(map[string]any)
		if !isObject || members == nil {
			return false, value == nil
		}
		value = members[name]
	}
	return value != nil, true
}
