// Package logs turns the known lines of controllers' logs into facts.
// Only the recognised words are kept: the rest of a line may hold anything.
package logs

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

type pattern struct {
	topic   Topic
	keyword string // spares the expression on nearly every line
	words   *regexp.Regexp
}

func known(topic Topic, keyword, words string) pattern {
	return pattern{topic, keyword, regexp.MustCompile(words)}
}

var patterns = []pattern{
	// The cloud controller.
	known(
		SaysAmbiguousGroups,
		"tagged security groups",
		`Multiple (?:un)?tagged security groups found for instance (?P<resource>i-\w+)(?:; ensure only the k8s security group is tagged; the tagged groups were (?:sg-\w+\([^)"]*\) ?)+)?`,
	),
	known(SaysNoSubnets, "suitable subnets", `could not find any suitable subnets for creating the ELB`),
	known(SaysOwnSubnetOnly, "No tagged subnets", `No tagged subnets found; will fall-back to the current subnet only`),
	known(SaysClusterName, "ClusterID", `AWS cloud filtering on ClusterID: (?P<cluster>[\w.-]+)`),
	known(SaysTargetsFailed, "no available nodes", `There are no available nodes for LoadBalancer`),

	// The AWS Load Balancer Controller.
	known(
		SaysAmbiguousGroups,
		"exactly one securityGroup",
		`expect(?:ed)? exactly one securityGroup tagged with kubernetes\.io/cluster/(?P<cluster>[\w.-]+)(?: and map\[[^\]]*\])?(?: for eni (?P<resource>eni-\w+))?, got: \[[\w -]*\]`,
	),
	known(
		SaysNoSubnets,
		"at least one subnet",
		`unable to (?:resolve|discover) at least one subnet(?: \(\d+ match VPC and tags[^)"]*\)|\. Evaluated \d+ subnets: [\w ,']+)?`,
	),
	known(SaysNoSubnets, "minimal required count", `subnets count less than minimal required count: \d+ < \d+`),
	known(SaysNoSubnets, "multiple locales", `subnets in multiple locales: \[[a-z -]*\]`),
	known(SaysMissingProviderID, "providerID is not", `providerID is not specified for node:? (?P<resource>[\w.-]+)`),
	known(SaysTargetsFailed, "pod ENI", `cannot resolve pod ENI for pods`),
	known(SaysTargetsFailed, "service type must", `service type must be either 'NodePort' or 'LoadBalancer'`),

	// Either.
	known(
		SaysTargetsFailed,
		"not authorized",
		`not authorized to perform: (?:elasticloadbalancing:(?:Register\w+|DescribeTargetHealth)|ec2:AuthorizeSecurityGroupIngress|sts:AssumeRoleWithWebIdentity)`,
	),
}

var groupID = regexp.MustCompile(`sg-[0-9a-f]{8,17}\b`)

// Recognise returns what a message says, or nil if it is not a known line.
func Recognise(message string) *Line {
	denial := ParseDenial(message)
	for _, p := range patterns {
		if !strings.Contains(message, p.keyword) {
			continue
		}
		match := p.words.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		named := func(name string) string {
			if i := p.words.SubexpIndex(name); i > 0 {
				return strings.Clone(match[i])
			}
			return ""
		}
		text := strings.Clone(strings.TrimSpace(match[0]))
		return &Line{
			Topic: p.topic, Text: text, Cluster: named("cluster"), Resource: named("resource"),
			Groups: groupID.FindAllString(text, -1), Denial: snapshot.Keep(denial),
		}
	}
	if denial != nil {
		return DenialLine(denial, fact.Origin{})
	}
	return nil
}

var logLine = regexp.MustCompile(
	`^(?:\[[^\] ]+\] )?(?:\d{4}-\d\d-\d\dT\S+ (?:std(?:out|err) [FP] )?)?(?:[IWEF]\d{4} \d\d:\d\d:\d\d|\{"(?:level|ts|log)":)`)

// IsLogLine reports whether a line has the form of klog or zap, bare or as kubectl and runtimes prefix it.
func IsLogLine(line []byte) bool { return logLine.Match(line) }

// A Collector gathers the known lines of one file.
type Collector struct {
	// Logged is set once any line had the form of a log's.
	Logged bool

	latest map[subject.Ref]map[string]*Line // by subject, then by key
	// attributed holds the texts that some line tied to a subject.
	attributed map[string]bool
}

var (
	serviceInKlog = regexp.MustCompile(`(?:error processing service |load balancer for service |object=")([a-z0-9-]+/[a-z0-9-]+)`)
	successes     = []string{`reason="EnsuredLoadBalancer"`, "successfully deployed model", "Successful reconcile"}
)

// Keywords returns words of which a line has to hold one to tell a Collector or a JoinLog anything.
func Keywords() []string {
	keywords := slices.Concat(successes, joinKeywords)
	for _, p := range patterns {
		keywords = append(keywords, p.keyword)
	}
	return keywords
}

// Add takes the next line of the file.
func (c *Collector) Add(raw []byte, from fact.Origin) {
	c.Logged = c.Logged || IsLogLine(raw)
	message := strings.ReplaceAll(string(raw), `\u003c`, "<")
	if slices.ContainsFunc(successes, func(s string) bool { return strings.Contains(message, s) }) {
		// What the controller said of this object before is no longer true.
		if ref := subjectOf(raw); !ref.IsZero() {
			delete(c.latest, ref)
		}
		return
	}
	line := Recognise(message)
	if line == nil {
		return
	}
	line.Subject, line.From = subjectOf(raw), from
	line.Date = snapshot.Keep(DateOf(raw))
	if c.latest == nil {
		c.latest, c.attributed = map[subject.Ref]map[string]*Line{}, map[string]bool{}
	}
	if c.latest[line.Subject] == nil {
		c.latest[line.Subject] = map[string]*Line{}
	}
	c.latest[line.Subject][line.Key()] = line
	c.attributed[line.Text] = c.attributed[line.Text] || !line.Subject.IsZero()
}

// Into adds the lines that still stand to a read.
func (c *Collector) Into(read *snapshot.Read) {
	for ref, lines := range c.latest {
		for _, line := range lines {
			if !ref.IsZero() || !c.attributed[line.Text] {
				read.Add(Lines, line)
			}
		}
	}
}

func subjectOf(raw []byte) subject.Ref {
	if match := serviceInKlog.FindSubmatch(raw); match != nil {
		return subject.Type("service").Of(string(match[1]))
	}
	var entry map[string]any
	if start := bytes.IndexByte(raw, '{'); start < 0 || json.Unmarshal(raw[start:], &entry) != nil {
		return subject.Ref{}
	}
	text := func(fields map[string]any, key string) string {
		value, _ := fields[key].(string)
		return value
	}
	// Newer releases give the object as a field named after its kind.
	for field, kind := range map[string]subject.Type{"service": "service", "ingressGroup": "ingress", "tgb": "targetgroupbinding"} {
		if object, ok := entry[field].(map[string]any); ok && text(object, "name") != "" {
			return kind.Of(text(object, "namespace") + "/" + text(object, "name"))
		}
		if key := text(entry, field); strings.Contains(key, "/") {
			return kind.Of(key)
		}
	}
	controller := strings.ToLower(text(entry, "controller") + text(entry, "logger"))
	for _, kind := range []subject.Type{"targetgroupbinding", "ingress", "service"} {
		if strings.Contains(controller, string(kind)) && text(entry, "namespace") != "" {
			return kind.Of(text(entry, "namespace") + "/" + text(entry, "name"))
		}
	}
	return subject.Ref{}
}
