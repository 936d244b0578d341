package userdata

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

const (
	nodeConfigType = "application/node.eks.aws"
	wrongType      = "the MIME part with its NodeConfig does not have the type " + nodeConfigType
)

func (r *reader) multipart(text string, at place, depth int) {
	message, err := mail.ReadMessage(strings.NewReader(strings.TrimLeft(text, " \t\r\n")))
	if err != nil {
		r.unseen("has MIME headers that do not parse")
		return
	}
	r.parts(message.Header.Get("Content-Type"), message.Body, text, at, depth)
}

func (r *reader) parts(contentType string, body io.Reader, whole string, at place, depth int) {
	_, parameters, _ := mime.ParseMediaType(contentType)
	parts := multipart.NewReader(body, parameters["boundary"])
	for count := 0; ; count++ {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF && count > 0: // A wrapped EOF is a missing last boundary.
			return
		case errors.Is(err, io.EOF): // every part was read
			r.unseen("has MIME parts that do not parse")
			return
		case err != nil:
			r.lose("has MIME parts that do not parse")
			return
		case !r.spend(len(whole) / bytesPerStep / 16): // finding the part's line scans the whole
			return
		}
		content, _ := io.ReadAll(part) // cloud-init takes a part that is cut short, and the next turn notes it
		text, begins := r.unwrap(string(content), at.of(whole, string(content)))
		partType := part.Header.Get("Content-Type")
		switch media, _, _ := mime.ParseMediaType(partType); {
		case r.steps > maxSteps:
			return
		case depth >= maxNesting:
			r.lose("is nested too deeply")
		case strings.HasPrefix(media, "multipart/"):
			r.parts(partType, strings.NewReader(text), text, begins, depth+1)
		default:
			r.part(media, text, begins, depth)
		}
	}
}

func (r *reader) part(media, text string, at place, depth int) {
	switch format := formatOf(text); {
	case media == nodeConfigType && depth == 0:
		r.addNodeConfigs(text, at)
	case media == nodeConfigType:
		r.passOver("its NodeConfig is in a nested MIME part, where nodeadm does not look")
	case format == machine.NodeConfig && !strings.HasPrefix(media, "text/x-shellscript") && media != "text/cloud-config":
		r.passOver(wrongType)
	case format == machine.Multipart:
		r.multipart(text, at, depth+1)
	case strings.HasPrefix(media, "text/x-shellscript"), media == "text/cloud-boothook":
		if format == machine.NodeConfig && bareNodeConfig.MatchString(text) && !strings.Contains(text, "<<") {
			r.passOver(wrongType)
			return
		}
		newShell(r).run(text, at)
	case media == "text/cloud-config" && !strings.HasPrefix(text, "## template:"):
		r.cloudConfig(text, at)
	default:
		r.forCloudInit(text, at)
	}
}

func (r *reader) passOver(reason string) {
	if r.Ignored == "" {
		r.Ignored, r.PassedOver = reason, true
	}
}
