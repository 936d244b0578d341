package paths

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/parse/setting"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Need is a connection that a team says has to work.
type Need struct {
	From, To Target
	// Cluster is "" for every one.
	Cluster string
	Origin  fact.Origin
}

// ParseProtocol takes "" for TCP.
func ParseProtocol(text string) (inet.Protocol, error) {
	switch strings.ToLower(text) {
	case "", "tcp":
		return inet.TCP, nil
	case "udp":
		return inet.UDP, nil
	}
	return 0, fmt.Errorf("%q is no protocol that is followed; give tcp or udp", text)
}

var (
	hostForm    = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?$`)
	portName    = regexp.MustCompile(`^[a-z0-9-]*[a-z][a-z0-9-]*$`)
	balancerARN = regexp.MustCompile(`^arn:[^/]+:loadbalancer/(?:(?:app|net)/)?([\w-]+)`)
)

// ParseEnd reads an end without a port. It leaves the kind of KIND/NAME as it is spelt.
func ParseEnd(text string) (Target, error) {
	text = strings.TrimSpace(text)
	if match := balancerARN.FindStringSubmatch(text); match != nil {
		return Target{Subject: BalancerType.Of(match[1])}, nil
	}
	if address, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return Target{Host: address.Unmap().WithZone("").String()}, nil
	}
	word, key, hasKind := strings.Cut(text, "/")
	host := strings.TrimSuffix(strings.ToLower(text), ".")
	switch _, err := netip.ParsePrefix(text); {
	case err == nil:
		return Target{}, fmt.Errorf("%q is a range; give one address in it", text)
	case strings.ContainsAny(text, "@?=; \t"): // it may hold a password
		return Target{}, errors.New("an end has no user, password or option; give KIND/NAME, a host name or an address")
	case hasKind && word != "" && key != "" && !strings.Contains(text, ":"):
		return Target{Subject: subject.Type(word).Of(key)}, nil
	case !hostForm.MatchString(host):
		return Target{}, fmt.Errorf("%q is no end of a connection; give KIND/NAME, a host name, an address, %s or %s",
			text, ControlPlane, Internet)
	}
	return Target{Host: host}, nil
}

// ParseTarget reads END:PORT, or a URL, of which it keeps no more than those two.
func ParseTarget(text string, protocol inet.Protocol) (Target, error) {
	text = strings.TrimSpace(text)
	if scheme, _, isURL := strings.Cut(text, "://"); isURL {
		usual := ""
		if port := setting.UsualPort(strings.ToLower(scheme)); port != 0 {
			usual = strconv.Itoa(int(port))
		}
		address := inet.ParseAddress(text[len(scheme)+len("://"):], usual)
		if address.IsZero() || !address.IsPlain() {
			return Target{}, errors.New("the URL's host cannot be told from the rest; give HOST:PORT")
		}
		text = address.String()
	}
	end, port := text, ""
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 && !strings.Contains(text[colon:], "/") {
		end, port = text[:colon], text[colon+1:]
	}
	if _, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil || strings.ContainsAny(port, "@?=; \t") {
		end, port = text, ""
	}
	t, err := ParseEnd(end)
	if err != nil {
		return t, err
	}
	number, err := strconv.ParseUint(port, 10, 16)
	t.Protocol = protocol
	switch {
	case port == "":
		return t, fmt.Errorf("%s lacks its port; write %s", t.Name(), inet.Address{Host: t.Name(), Port: "PORT"})
	case err == nil && number > 0:
		t.Port = int32(number)
		return t, nil
	case portName.MatchString(port) && (strings.HasPrefix(string(t.Subject.Type), "s") || serviceHost.MatchString(t.Host)):
		t.PortName = port
		return t, nil
	}
	return t, fmt.Errorf("the port of %s has to be a number from 1 to 65535", t.Name())
}
