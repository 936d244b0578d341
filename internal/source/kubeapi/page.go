package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// pageSize keeps a page of pods at a few megabytes, and the round trips few.
const pageSize = 1000

// A continue token lasts about five minutes. A list whose token has expired is begun again, this often.
const maxRestarts = 2

var protobufMagic = []byte("k8s\x00")

// A server may skip many objects that a selector leaves out, but not this many pages with one token.
const maxRepeats = 20

// list reads every page of a resource into read, and gives the cursor the list's version. The next page is fetched while the last
// is decoded.
func (c *Client) list(ctx context.Context, from *cursor, read *snapshot.Read, progress func(int)) (err error) {
	resource, at := from.resource, kube.Place{API: from.api, Origin: fact.Origin{Source: read.Source, Live: true}}
	var fault error
	queue := kube.Queue{Use: func(o kube.Decoded) {
		object, isObject := o.Record.(kube.Object)
		if isObject {
			object.Metadata().Proposed = false
		}
		switch {
		case from.only != nil && isObject && !from.only[object.Key()]:
		case from.only != nil && o.Failed.Name != "" && !from.only[o.Failed.Key()]:
		case o.Failed.Name != "":
			kube.Withhold(read, resource.Kind, o.Failed.Key(), o.Err)
		case o.Err != nil:
			fault = cmp.Or(fault, o.Err)
		case o.Record != nil:
			read.Add(resource.Kind, o.Record)
		}
	}}
	body, lastBody := new(bytes.Buffer), new(bytes.Buffer)
	var p page
	// Until it is waited for, the queue and all that it uses belong to this.
	var decoding sync.WaitGroup
	for token, restarts, repeats := "", 0, 0; ; token = p.Continue {
		err = retry(ctx, func() error { return c.fetch(ctx, from, token, body, &p) })
		if decoding.Wait(); fault != nil {
			break
		}
		if (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) && restarts < maxRestarts {
			queue.Flush()
			p.Continue, read.Records = "", nil
			restarts++
			continue
		}
		if err != nil {
			break
		}
		if p.Continue != "" && p.Continue == token {
			if repeats++; repeats > maxRepeats {
				fault = errors.New("it never ends")
				break
			}
		}
		fetched := p
		decoding.Go(func() {
			for _, item := range fetched.items {
				queue.AddWith(resource, fetched.decode, item, at)
			}
		})
		body, lastBody = lastBody, body
		if progress(len(p.items)); p.Continue == "" {
			break
		}
	}
	decoding.Wait()
	if queue.Flush(); err == nil && fault != nil {
		err = undecodable(resource, fault)
	}
	from.version = p.ResourceVersion
	return err
}

func undecodable(resource *kube.Version, err error) error {
	return fmt.Errorf("its list of %s does not decode: %w", resource.Plural, err)
}

// A page is one reply, cut into its items.
type page struct {
	metav1.ListMeta
	items  [][]byte
	decode kube.Decoder
}

func (c *Client) listRequest(at *cursor) *rest.Request {
	resource, api := at.resource, at.api
	root := "/api"
	if strings.Contains(api, "/") {
		root = "/apis"
	}
	request := c.rest.Get().AbsPath(root, api).NamespaceIfScoped(at.namespace, at.namespace != "").Resource(resource.Plural)
	if resource.FieldSelector != "" {
		request.Param("fieldSelector", resource.FieldSelector)
	}
	return request
}

func (c *Client) fetch(ctx context.Context, at *cursor, token string, body *bytes.Buffer, into *page) (err error) {
	resource := at.resource
	accept := "application/json"
	// Older versions share the JSON of the preferred one, but not always its field numbers.
	if resource.FromProtobuf != nil && at.api == resource.APIs[0] {
		accept = "application/vnd.kubernetes.protobuf, " + accept
	}
	limit := pageSize
	if resource.Kind == kube.SettingMaps {
		limit = mapsPageSize
	}
	request := c.listRequest(at).SetHeader("Accept", accept).Param("limit", strconv.Itoa(limit))
	if token != "" {
		request.Param("continue", token)
	}
	if err := download(ctx, request, body); err != nil {
		return err
	}
	split := splitJSON
	into.decode = resource.Decode
	if bytes.HasPrefix(body.Bytes(), protobufMagic) && resource.FromProtobuf != nil {
		split, into.decode = splitProtobuf, resource.FromProtobuf
	}
	if into.items, into.ListMeta, err = split(body.Bytes()); err != nil {
		return damaged{undecodable(resource, err)}
	}
	return nil
}

func splitJSON(page []byte) (items [][]byte, meta metav1.ListMeta, err error) {
	var list struct {
		Kind     string           `json:"kind"`
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []jsontext.Value `json:"items"`
	}
	if err := json.Unmarshal(page, &list, lenient.Syntax); err != nil {
		return nil, meta, err
	}
	if list.Items == nil && !strings.HasSuffix(list.Kind, "List") {
		return nil, meta, errors.New("the reply is not a list")
	}
	for _, item := range list.Items {
		items = append(items, item)
	}
	return items, list.Metadata, nil
}

// splitProtobuf cuts a page into its items without decoding them, so that only
// one full object is in memory at a time.
func splitProtobuf(page []byte) (items [][]byte, meta metav1.ListMeta, err error) {
	const envelopeBody, listMeta, listItems = 2, 1, 2
	envelope, err := fields(page[len(protobufMagic):])
	if err != nil {
		return nil, meta, err
	}
	if len(envelope[envelopeBody]) != 1 {
		return nil, meta, io.ErrUnexpectedEOF
	}
	list, err := fields(envelope[envelopeBody][0])
	if err != nil {
		return nil, meta, err
	}
	if err := meta.Unmarshal(bytes.Join(list[listMeta], nil)); err != nil {
		return nil, meta, err
	}
	return list[listItems], meta, nil
}

// fields returns the length-delimited fields of a message by number.
func fields(message []byte) (map[protowire.Number][][]byte, error) {
	found := map[protowire.Number][][]byte{}
	for len(message) > 0 {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil, protowire.ParseError(length)
		}
		if wireType == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tag:])
			found[number] = append(found[number], value)
		}
		message = message[length:]
	}
	return found, nil
}
