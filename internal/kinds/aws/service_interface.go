package aws

import (
	"regexp"
	"strings"
)

// A Service is a cache, a search domain, a Kafka cluster or a file system, as its interfaces and its host names both tell it.
type Service struct {
	// Sort is how the descriptions of its interfaces begin, such as CacheInterface.
	Sort string
	Name string
}

var (
	cacheMember = regexp.MustCompile(`(-\d{4})?-\d{3}$`)
	fileSystem  = regexp.MustCompile(`\bfs-[0-9a-f]{8,40}\b`)

	cacheHost  = regexp.MustCompile(`^(?:(?:master|replica|clustercfg)\.)?([^.]+?)(?:-ro)?\..*\.cache\.amazonaws\.com(?:\.cn)?$`)
	searchHost = regexp.MustCompile(`^vpc-([^.]+)-[a-z0-9]+\.[^.]+\.es\.amazonaws\.com(?:\.cn)?$`)
	kafkaHost  = regexp.MustCompile(`^(?:[bz]-\d+|boot-[a-z0-9]+)\.([^.]+)\..*\.kafka\.[^.]+\.amazonaws\.com(?:\.cn)?$`)
)

// serviceNamed leaves out what host names and descriptions do not agree on: a member's number, and Kafka's hyphens.
func serviceNamed(sort, name string) Service {
	switch name = strings.ToLower(name); sort {
	case CacheInterface:
		name = cacheMember.ReplaceAllString(name, "")
	case KafkaInterface:
		name = strings.NewReplacer("-", "", "_", "").Replace(name)
	}
	return Service{sort, name}
}

// ServiceAt returns the one that a host name in lower case, or a file system's id, stands for.
func ServiceAt(host string) (Service, bool) {
	for sort, pattern := range map[string]*regexp.Regexp{
		CacheInterface: cacheHost, SearchInterface: searchHost, KafkaInterface: kafkaHost,
	} {
		if match := pattern.FindStringSubmatch(host); match != nil {
			return serviceNamed(sort, match[1]), true
		}
	}
	id := fileSystem.FindString(host)
	return Service{MountInterface, id}, id != "" && (id == host || strings.Contains(host, id+".efs."))
}

// Service returns the one that the interface belongs to, or the zero value.
func (i *Interface) Service() Service {
	for _, sort := range []string{CacheInterface, SearchInterface, ProxyInterface} {
		if name, ok := strings.CutPrefix(i.Description, sort); ok {
			return serviceNamed(sort, name)
		}
	}
	if _, arn, ok := strings.Cut(i.Description, KafkaInterface); ok && strings.Count(arn, "/") == 2 {
		return serviceNamed(KafkaInterface, strings.Split(arn, "/")[1])
	}
	if strings.HasPrefix(i.Description, MountInterface) {
		return Service{MountInterface, fileSystem.FindString(i.Description)}
	}
	return Service{}
}
