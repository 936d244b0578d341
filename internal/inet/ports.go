package inet

import (
	"fmt"
	"strconv"
	"strings"
)

// A Protocol is an IP protocol's number.
type Protocol int

func (p Protocol) String() string {
	if name := map[Protocol]string{AnyProtocol: "all traffic", TCP: "TCP", UDP: "UDP", SCTP: "SCTP"}[p]; name != "" {
		return name
	}
	return "IP protocol " + strconv.Itoa(int(p))
}

// HasPorts reports whether AWS's rules can tell the protocol's ports apart.
func (p Protocol) HasPorts() bool { return p == TCP || p == UDP }

// The protocols that have names in findings. AnyProtocol is how AWS writes all.
const (
	AnyProtocol Protocol = -1
	IPInIP      Protocol = 4
	TCP         Protocol = 6
	UDP         Protocol = 17
	SCTP        Protocol = 132
)

// Ports is a protocol with a range of ports, both ends included.
type Ports struct {
	Protocol Protocol `json:"Protocol"`
	From     int32    `json:"From"`
	To       int32    `json:"To"`
}

func (p Ports) String() string {
	text := p.Protocol.String()
	if p.Protocol.HasPorts() {
		text += " " + fmt.Sprint(p.From)
		if p.To != p.From {
			text += "-" + fmt.Sprint(p.To)
		}
	}
	return text
}

const lastPort = 65535

// AllPorts is every protocol and port.
var AllPorts = Ports{AnyProtocol, 0, lastPort}

// PortsOf takes a protocol by name or number. A negative port stands for all.
func PortsOf(protocol string, from, to int32) Ports {
	number, err := strconv.Atoi(protocol)
	if err != nil {
		number = map[string]int{"tcp": 6, "udp": 17, "icmp": 1, "icmpv6": 58, "all": -1}[strings.ToLower(protocol)]
	}
	if !Protocol(number).HasPorts() || from < 0 {
		from, to = 0, lastPort
	}
	return Ports{Protocol(number), from, to}
}

// Port returns one port of a protocol.
func Port(protocol Protocol, port int32) Ports { return Ports{protocol, port, port} }

// TargetType says whether a load balancer sends to node ports or to pods.
type TargetType string

// The values of TargetType, as AWS spells them.
const (
	InstanceTargets TargetType = "instance"
	IPTargets       TargetType = "ip"
)
