package awsapi

import (
	"errors"
	"regexp"
	"strings"

	"github.com/aws/smithy-go"
)

// A denial is a refused call. The action that AWS names can be another than the one called, such as
// iam:PassRole, and the policy that decided can be one that no grant overrules.
type denial struct {
	action string
	// policy is the kind of policy that denies it, or "" if a grant would do.
	policy string
	// message is AWS's own, or "".
	message string
}

var (
	deniedAction = regexp.MustCompile(`not authorized to perform:? ([a-z0-9-]+:\w+)`)
	deniedBy     = regexp.MustCompile(`(?:because no|with an explicit deny in an?) ([a-zA-Z -]+? (?:policy|boundary))`)
)

func denialOf(action string, err error) denial {
	d := denial{action: action}
	var api smithy.APIError
	if !errors.As(err, &api) {
		return d
	}
	// EC2 adds a page of base64, which only STS can read.
	message, _, _ := strings.Cut(api.ErrorMessage(), "Encoded authorization failure message")
	// The SDK fills in a message where AWS sent none.
	if message != api.ErrorCode() && message != "UnknownError" {
		d.message = strings.TrimRight(strings.Join(strings.Fields(message), " "), ".")
	}
	if match := deniedAction.FindStringSubmatch(message); match != nil {
		d.action = match[1]
	}
	if match := deniedBy.FindStringSubmatch(message); match != nil && match[0] != "because no identity-based policy" {
		d.policy = match[1]
	}
	return d
}

// remedy says what would allow the call.
func (d denial) remedy() string {
	if d.policy != "" {
		return "a change to the " + d.policy + " that denies " + d.action
	}
	return "the IAM permission " + d.action
}

func (d denial) String() string {
	if d.message == "" {
		return "denied: needs " + d.remedy()
	}
	return "denied: needs " + d.remedy() + " (AWS says: " + d.message + ")"
}
