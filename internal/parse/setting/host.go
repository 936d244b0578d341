package setting

import (
	"regexp"
	"strings"
)

const (
	awsSuffix     = ".amazonaws.com"
	serviceSuffix = ".svc"
	longestName   = 253
)

// A Host is a name of AWS, a Service's name, or a short name that may be a Service's.
type Host struct {
	// Name is in lower case. A short one may be anything until such a Service is seen to exist.
	Name string `json:"Name"`
	// Port is 0 if none is given, and Scheme is "" unless it is a well-known one.
	Port   int32  `json:"Port"`
	Scheme string `json:"Scheme"`
}

// IsOfAWS reports whether the name is one of AWS's, and so no Service's.
func (h Host) IsOfAWS() bool { return strings.HasSuffix(h.Name, awsSuffix) }

// IsService reports whether the name is a Service's in full.
func (h Host) IsService() bool { return isServiceName(h.Name) }

// isServiceName and isAWSName look for the suffix first, since the patterns are slow to fail.
func isServiceName(name string) bool {
	return strings.Contains(name, serviceSuffix) && serviceName.MatchString(name)
}

func isAWSName(name string) bool {
	return strings.HasSuffix(name, awsSuffix) && awsName.MatchString(name)
}

// IsShort reports whether the name is NAME or NAME.NS.
func (h Host) IsShort() bool { return strings.Count(h.Name, ".") < 2 }

// Service returns the key of the Service that the name stands for in a pod of the namespace. The name may not be of AWS.
func (h Host) Service(namespace string) string {
	labels := strings.Split(strings.TrimSuffix(h.Name, ".cluster.local"), ".")
	switch n := len(labels); n {
	case 1:
		return namespace + "/" + labels[0]
	case 2:
		return labels[1] + "/" + labels[0]
	default: // a pod of a headless Service has its own name in front
		return labels[n-2] + "/" + labels[n-3]
	}
}

const (
	label  = `[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?`
	region = `[a-z]{2}(?:-[a-z]+)+-\d`
)

var (
	anyName     = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*$`)
	shortName   = regexp.MustCompile(`^[a-z](?:[a-z0-9-]{0,61}[a-z0-9])?(?:\.` + label + `)?$`)
	serviceName = regexp.MustCompile(`^(?:` + label + `\.){2,3}svc(?:\.cluster\.local)?$`)
	// These are the names of data services, file systems, load balancers, clusters and APIs.
	awsName = regexp.MustCompile(`^(?:` + label + `\.` + region + `|(?:` + label + `\.)+` +
		`(?:rds|cache|es|elb|eks|s3|s3-` + region + `|(?:kafka|kafka-serverless|efs|elb|ecr|s3|s3\.dualstack)\.` + region + `))` +
		`\.amazonaws\.com$`)
)

// parseHosts reads HOST[:PORT] with commas between, and returns those that are kept. isList is false if the text is anything else.
func parseHosts(text string, mayBeShort bool) (hosts []Host, isList bool) {
	wasKept := false
	for i, element := range strings.Split(strings.TrimSuffix(text, ","), ",") {
		if port := parsePort(element); port != 0 && i > 0 { // SQL Server has a comma for the colon
			if wasKept {
				hosts[len(hosts)-1].Port = port
			}
			continue
		}
		name, port, hasPort := strings.Cut(element, ":")
		name = strings.TrimSuffix(strings.ToLower(name), ".")
		isUnfilled := strings.HasPrefix(port, "$")
		if len(name) > longestName || !anyName.MatchString(name) || (hasPort && parsePort(port) == 0 && !isUnfilled) {
			return nil, false
		}
		wasKept = isAWSName(name) || isServiceName(name) ||
			(mayBeShort && name != "localhost" && strings.Count(name, ".") < 2 && shortName.MatchString(name))
		if wasKept {
			// A part of the text would keep all of it in memory.
			hosts = append(hosts, Host{Name: strings.Clone(name), Port: parsePort(port)})
		}
	}
	return hosts, true
}

// schemes holds those that are kept, each with its usual port or 0.
var schemes = map[string]int32{
	"http": 80, "https": 443, "ws": 80, "wss": 443, "grpc": 0, "grpcs": 443, "tcp": 0, "udp": 0,
	"postgres": 5432, "postgresql": 5432, "mysql": 3306, "mariadb": 3306, "sqlserver": 1433, "mssql": 1433, "oracle": 1521,
	"mongodb": 27017, "redis": 6379, "rediss": 6379, "valkey": 6379, "valkeys": 6379, "memcached": 11211,
	"amqp": 5672, "amqps": 5671, "nats": 4222, "kafka": 9092, "mqtt": 1883, "smtp": 25, "ldap": 389, "ldaps": 636,
}

// UsualPort returns the port that a scheme stands for, or 0.
func UsualPort(scheme string) int32 { return schemes[scheme] }

// knownScheme returns the part of one such as jdbc:postgresql or mysql+pymysql that is kept, or "".
func knownScheme(text string) string {
	for _, part := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ':' || r == '+' }) {
		if _, isKnown := schemes[part]; isKnown {
			return strings.Clone(part)
		}
	}
	return ""
}
