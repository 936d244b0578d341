package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// A call is one request, as a fault sees it.
type call struct {
	// name is the AWS action or the path.
	name  string
	isAWS bool
	// form is nil for the REST APIs. continues is set if it asks for a further page.
	form      url.Values
	continues bool
	// key is where a tape has its reply.
	key   string
	reply *httptest.ResponseRecorder
}

// A fault answers a call in the server's place, or reports false if it does not suit the call.
type fault func(w http.ResponseWriter, r *http.Request, c call) bool

func answering(status int, awsCode, reason string) fault {
	return func(w http.ResponseWriter, _ *http.Request, c call) bool {
		body := fmt.Sprintf(
			`{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": %q, "code": %d, "message": "injected"}`,
			reason,
			status,
		)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Amzn-Errortype", awsCode)
		if cause := "<Error><Code>" + awsCode + "</Code><Message>injected</Message></Error>"; c.form.Get(
			"Version") == "2016-11-15" {
			body = "<Response><Errors>" + cause + "</Errors></Response>"
		} else if c.form != nil {
			body = "<ErrorResponse>" + cause + "</ErrorResponse>"
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
}

// cutting sends a part of the reply. Unless it owns up to that, the client cannot tell from the length.
func cutting(percent int, ownsUp bool) fault {
	return func(w http.ResponseWriter, _ *http.Request, c call) bool {
		body := c.reply.Body.Bytes()
		w.Header().Set("Content-Type", c.reply.Header().Get("Content-Type"))
		if ownsUp {
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		}
		_, _ = w.Write(body[:len(body)*percent/100])
		return true
	}
}

// again is the token of an injected empty page. It leads to the first real one.
const again = "injected"

func emptyPage(w http.ResponseWriter, r *http.Request, c call) bool {
	switch action := c.name; {
	case c.continues:
		return false
	case !c.isAWS && r.URL.Query().Has("limit"):
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"kind": "List", "metadata": {"continue": %q}, "items": []}`, again)
	case c.isAWS && r.URL.Query().Has("maxResults"):
		_, _ = fmt.Fprintf(w, `{"nextToken": %q}`, again)
	case c.form.Has("MaxResults"):
		_, _ = fmt.Fprintf(w, "<%[1]sResponse><nextToken>%[2]s</nextToken></%[1]sResponse>", action, again)
	case strings.Contains(r.Header.Get("X-Amz-Target"), ".List"):
		_, _ = fmt.Fprintf(w, `{"NextToken": %[1]q, "NextMarker": %[1]q, "Truncated": true}`, again)
	case c.form.Has("MaxItems") || c.form.Get("Version") == "2014-10-31": // IAM and RDS
		_, _ = fmt.Fprintf(
			w,
			"<%[1]sResponse><%[1]sResult><IsTruncated>true</IsTruncated><Marker>%[2]s</Marker></%[1]sResult></%[1]sResponse>",
			action,
			again,
		)
	case c.form.Has("PageSize") || c.form.Has("MaxRecords"):
		_, _ = fmt.Fprintf(
			w,
			"<%[1]sResponse><%[1]sResult><NextMarker>%[2]s</NextMarker><NextToken>%[2]s</NextToken></%[1]sResult></%[1]sResponse>",
			action,
			again,
		)
	default:
		return false
	}
	return true
}

// The faults, and whether kubeseam has to get over each if it comes only once.
var apiFaults = []struct {
	name   string
	fault  fault
	passes bool
}{
	{"denied", answering(http.StatusForbidden, "AccessDenied", "Forbidden"), false},
	{"throttled", answering(http.StatusTooManyRequests, "Throttling", "TooManyRequests"), true},
	{"failing", answering(http.StatusServiceUnavailable, "ServiceUnavailable", "ServiceUnavailable"), true},
	{"hanging", func(_ http.ResponseWriter, r *http.Request, _ call) bool { <-r.Context().Done(); return true }, false},
	{"cut off", cutting(50, true), true},
	{"cut in silence", cutting(50, false), true},
	{"blank", cutting(0, false), true},
	{"an expired token", func(w http.ResponseWriter, r *http.Request, c call) bool {
		return c.continues && !c.isAWS && answering(http.StatusGone, "", "Expired")(w, r, c)
	}, true},
	{"an empty page", emptyPage, true},
}

// A tape holds the servers' replies, so that hundreds of runs see one cluster, and wait for nothing but their faults.
type tape struct {
	config *rest.Config
	client *http.Client
	// isEKS makes the API server tell a version as those of EKS do.
	isEKS bool

	mu      sync.Mutex
	replies map[string]*httptest.ResponseRecorder
	calls   map[string]int
}

func (c *cluster) newTape() *tape {
	return &tape{
		config:  c.config,
		client:  must(rest.HTTPClientFor(c.config))(c.t),
		replies: map[string]*httptest.ResponseRecorder{},
		calls:   map[string]int{},
	}
}

// take asks for pages of the given size, so that even the lab's short lists have several.
func (tp *tape) take(r *http.Request, pageSize string) (c call, _ error) {
	body, _ := io.ReadAll(r.Body)
	query, client, server := r.URL.Query(), tp.client, tp.config.Host
	c.name, c.isAWS = r.URL.Path, strings.HasPrefix(r.Header.Get("Authorization"), "AWS4")
	c.continues = query.Has("continue") || query.Has("nextToken")
	if c.isAWS {
		client, server = http.DefaultClient, os.Getenv("AWS_ENDPOINT_URL")
	}
	if _, action, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		var fields object
		if err := json.Unmarshal(body, &fields); err != nil {
			return c, err
		}
		c.name, c.continues = action, fields["NextToken"] != nil || fields["Marker"] != nil
		maps.DeleteFunc(fields, func(_ string, value any) bool { return value == again })
		body, _ = json.Marshal(fields) // it was JSON before
	}
	if form, _ := url.ParseQuery(string(body)); form.Has("Action") {
		c.form, c.continues = maps.Clone(form), form.Has("NextToken") || form.Has("Marker")
		c.name = form.Get("Action")
		maps.DeleteFunc(form, func(_ string, values []string) bool { return values[0] == again })
		body = []byte(form.Encode())
	}
	if maps.DeleteFunc(query, func(_ string, values []string) bool {
		return values[0] == again
	}); query.Has("limit") &&
		pageSize != "" {
		query.Set("limit", pageSize)
	}
	address := server + r.URL.EscapedPath() + "?" + query.Encode()
	signer, _, _ := strings.Cut(r.Header.Get("Authorization"), "/") // the access key, which chooses moto's account
	c.key = signer + address + c.name + string(body)
	tp.mu.Lock()
	defer tp.mu.Unlock()
	tp.calls[c.name+" "+c.form.Get("Version")]++
	if c.reply = tp.replies[c.key]; c.reply != nil {
		return c, nil
	}
	request, err := http.NewRequestWithContext(context.WithoutCancel(r.Context()), r.Method, address, bytes.NewReader(body))
	if err != nil {
		return c, err
	}
	request.Header = r.Header.Clone()
	request.Header.Del("Accept-Encoding")
	response, err := client.Do(request)
	if err != nil {
		return c, err
	}
	c.reply = httptest.NewRecorder()
	maps.Copy(c.reply.Header(), response.Header)
	c.reply.WriteHeader(response.StatusCode)
	_, err = io.Copy(c.reply, response.Body)
	if tp.isEKS && c.name == "/version" {
		c.reply.Body = bytes.NewBufferString(`{"gitVersion": "v1.34.3-eks-1234567"}`)
		c.reply.Header().Del("Content-Length")
	}
	tp.replies[c.key] = c.reply
	return c, errors.Join(err, response.Body.Close())
}

func play(w http.ResponseWriter, reply *httptest.ResponseRecorder) bool {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
	return true
}

// serve plays the tape to one run, and returns the variables that lead there.
func (tp *tape) serve(t testing.TB, pageSize string, f fault) (variables []string, stop func()) {
	server := tp.listen(t, pageSize, f)
	return []string{"AWS_ENDPOINT_URL=" + server.URL, "KUBECONFIG=" + kubeconfigAt(t, server.URL)}, server.Close
}

func (tp *tape) listen(t testing.TB, pageSize string, f fault) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := tp.take(r, pageSize)
		if err != nil {
			t.Error(err)
		} else if f == nil || !f(w, r, c) {
			play(w, c.reply)
		}
	}))
}
