package awsapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

func hasCode(err error, codes ...string) bool {
	var api smithy.APIError
	return errors.As(err, &api) && slices.Contains(codes, api.ErrorCode())
}

func isExpired(err error) bool {
	return hasCode(err, "ExpiredToken", "ExpiredTokenException", "RequestExpired", "TokenRefreshRequired")
}

func isInvalidCredentials(err error) bool {
	return hasCode(err, "InvalidClientTokenId", "AuthFailure", "SignatureDoesNotMatch", "UnrecognizedClientException",
		"InvalidSignatureException")
}

func isDenied(err error) bool {
	if isExpired(err) || isInvalidCredentials(err) {
		return false
	}
	var response *smithyhttp.ResponseError
	return hasCode(err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation") ||
		(errors.As(err, &response) && response.HTTPStatusCode() == http.StatusForbidden)
}

// isGone reports whether a resource was deleted between the call that listed it and this one.
func isGone(err error) bool {
	var api smithy.APIError
	return errors.As(err, &api) && (strings.Contains(api.ErrorCode(), "NotFound") || api.ErrorCode() == "NoSuchEntity")
}

// explain turns a failed call into one plain sentence.
func explain(ctx context.Context, err error) string {
	var network *net.OpError
	switch {
	case ctx.Err() != nil:
		return "AWS was not read to the end: " + context.Cause(ctx).Error()
	case isExpired(err):
		return "the AWS credentials have expired; renew them, for example with aws sso login"
	case isInvalidCredentials(err):
		return "AWS does not accept the credentials: " + rootCause(err)
	case errors.Is(err, context.DeadlineExceeded):
		return "AWS cannot be reached: no answer in time"
	case errors.As(err, &network):
		return "AWS cannot be reached: " + network.Error()
	}
	return "AWS failed to answer: " + rootCause(err)
}

// rootCause drops the layers that the SDK wraps around an error.
func rootCause(err error) string {
	var api smithy.APIError
	if errors.As(err, &api) {
		return strings.TrimSuffix(fmt.Sprintf("%s: %s", api.ErrorCode(), api.ErrorMessage()), ": ")
	}
	// The SDK quotes a credential process's output, keys and all, when it does not parse.
	if strings.Contains(err.Error(), "process provider error") {
		return "the profile's credential_process failed"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return cause
}
