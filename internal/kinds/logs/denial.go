package logs

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Denial is what AWS says of a call that it has refused.
type Denial struct {
	// Principal is the ARN of a session or a user.
	Principal string `json:"Principal"`
	Action    string `json:"Action"`
	// Resource is an ARN, * or the name of a secret. It is "" if the message has none of these.
	Resource string `json:"Resource"`
	// Policy is the kind of policy that is blamed, such as "permissions boundary", or "".
	Policy     string `json:"Policy"`
	IsExplicit bool   `json:"IsExplicit"`
}

const deniedKeyword = "not authorized to perform"

var (
	// S3 puts the resource in quotes, and each logger escapes those once more.
	denialForm = regexp.MustCompile(`(arn:aws[a-z-]*:(?:sts|iam)::\d{12}:[\w+=,.@/:-]+) is not authorized to perform:? ` +
		`([A-Za-z0-9-]+:[A-Za-z0-9]+)( on (?:resource:? )?(?:\\*"(arn:[^"\\]+)|(arn:[^\s"'\\]+|\*|[\w/+=.@-]+))?)?`)
	blamed = regexp.MustCompile(`(because no|with an explicit deny in an?) ((?:[A-Za-z-]+ ){1,2}(?:policy|boundary))`)
)

// ParseDenial returns the first denial in a message, or nil.
func ParseDenial(message string) *Denial {
	if !strings.Contains(message, deniedKeyword) {
		return nil
	}
	const longest = 4 << 10
	match := denialForm.FindStringSubmatch(message)
	if match == nil || len(match[0]) > longest {
		return nil
	}
	match = xslices.Map(match, strings.Clone)
	d := &Denial{Principal: match[1], Action: match[2], Resource: match[4] + strings.TrimRight(match[5], ".,;)")}
	if !strings.HasPrefix(d.Resource, "arn:") && d.Resource != "*" && !strings.HasPrefix(d.Action, "secretsmanager:") {
		d.Resource = "" // some services describe it in words
	}
	_, rest, _ := strings.Cut(message, match[0])
	rest, _, _ = strings.Cut(rest, deniedKeyword)
	if policy := blamed.FindStringSubmatch(rest[:min(len(rest), longest)]); policy != nil {
		d.Policy, d.IsExplicit = strings.Clone(policy[2]), strings.HasPrefix(policy[1], "with")
	}
	return d
}

// String returns the denial in AWS's words.
func (d *Denial) String() string {
	text := d.Principal + " is " + deniedKeyword + ": " + d.Action
	if d.Resource != "" {
		text += " on resource: " + d.Resource
	}
	switch {
	case d.IsExplicit && strings.HasPrefix(d.Policy, "i"):
		text += " with an explicit deny in an " + d.Policy
	case d.IsExplicit:
		text += " with an explicit deny in a " + d.Policy
	case d.Policy != "":
		text += " because no " + d.Policy + " allows the " + d.Action + " action"
	}
	return text
}

// key is the same for a role's denials on neighbouring resources, of which a log can hold millions.
func (d *Denial) key() string {
	const levels = 2 // a session's role, and a bucket's first folder
	outer := func(arn string) string {
		parts := strings.SplitN(arn, "/", levels+1)
		return strings.Join(parts[:max(len(parts)-1, 1)], "/")
	}
	return strings.Join([]string{outer(d.Principal), d.Action, outer(d.Resource), d.Policy}, " ")
}

// DenialLine returns the line for a denial that is nothing more.
func DenialLine(d *Denial, from fact.Origin) *Line {
	return &Line{Topic: SaysDenied, Text: d.String(), Denial: snapshot.Keep(d), From: from}
}

// Denied returns the line's denial, or nil.
func (l *Line) Denied() *Denial { return l.Denial.Fact(l.From).Or(nil) }

// Pasted is the origin of a line that a user asks about.
var Pasted = fact.Origin{Source: "the line that was given"}
