package aws

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// An ARN is the name of a resource, in its fields.
type ARN = arn.ARN

// ParseARN returns the zero value for text that is no ARN.
func ParseARN(text string) ARN {
	parsed, _ := arn.Parse(text)
	return parsed
}

// NameInARN returns the last part of an IAM ARN: the name without its path.
func NameInARN(arn string) string { return arn[strings.LastIndexByte(arn, '/')+1:] }
