package awsapi

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// replyTimeout is how long one page may take. One that hangs is then asked for again.
const replyTimeout = 30 * time.Second

var (
	errStalled    = errors.New("the answer stalled")
	errEmptyReply = errors.New("the answer is empty")
)

type wholeReplies struct{ next sdk.HTTPClient }

func (w wholeReplies) Do(request *http.Request) (*http.Response, error) {
	return fetchWhole(w.next, request)
}

// fetchWhole reads the body before the SDK sees it. The SDK takes an empty one for a list without entries, which would prove them
// absent.
func fetchWhole(client sdk.HTTPClient, request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), replyTimeout)
	defer cancel()
	var body []byte
	response, err := client.Do(request.WithContext(ctx))
	if err == nil {
		body, err = io.ReadAll(response.Body)
		err = errors.Join(err, response.Body.Close())
	}
	switch {
	case err != nil && ctx.Err() != nil && request.Context().Err() == nil:
		return nil, errStalled
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusOK && request.Method != http.MethodDelete && !hasContent(body):
		return nil, errEmptyReply
	// S3 gives a bucket's policy as the whole body, which the SDK does not parse.
	case response.StatusCode == http.StatusOK && request.URL.Query().Has("policy") && !json.Valid(body):
		return nil, io.ErrUnexpectedEOF
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// hasContent is false for white space and for an XML declaration alone.
func hasContent(body []byte) bool {
	if bytes.HasPrefix(body, []byte("<?xml")) {
		_, body, _ = bytes.Cut(body, []byte("?>"))
	}
	return len(bytes.TrimSpace(body)) > 0
}

// isDamaged has a reply asked for again that does not parse, as when a proxy cuts it short.
func isDamaged(err error) sdk.Ternary {
	// The SDK does not mark each such error as one of parsing, but no other comes with the status of success.
	var response *smithyhttp.ResponseError
	if errors.As(err, &response) && response.HTTPStatusCode() == http.StatusOK {
		return sdk.TrueTernary
	}
	if errors.As(err, new(*smithy.DeserializationError)) || errors.As(err, new(*xml.SyntaxError)) ||
		errors.Is(err, errStalled) || errors.Is(err, errEmptyReply) || errors.Is(err, io.ErrUnexpectedEOF) {
		return sdk.TrueTernary
	}
	return sdk.UnknownTernary
}
