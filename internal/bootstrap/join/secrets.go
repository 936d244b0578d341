package join

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/report"
)

const masked = "[hidden]"

// secretForms finds what looks like a token or a certificate key. A pin's digits follow a colon.
var secretForms = regexp.MustCompile(`(^|[^\w.:])(?:[a-z0-9]{6}\.[a-z0-9]{16}|[0-9a-fA-F]{64})\b`)

// secrets are the texts that no output may hold.
type secrets []string

// secretsOf takes tokens and keys. A bootstrap token's id is public, and tells which token is meant.
func secretsOf(values ...string) (all secrets) {
	const idLength, shortest = 6, 8 // anything shorter is no credential, and would be found in ordinary words
	for _, value := range values {
		if strings.IndexByte(value, '.') == idLength {
			value = value[idLength+1:]
		}
		if len(value) >= shortest {
			all = append(all, value)
		}
	}
	return all
}

func (all secrets) mask(text string) string {
	for _, secret := range all {
		text = strings.ReplaceAll(text, secret, masked)
	}
	return text
}

// A filter passes on whole lines, without secrets or anything that a terminal would act on.
type filter struct {
	to      io.Writer
	secrets secrets
	pending []byte
}

// Write never fails: a reader that has gone must not stop kubeadm half way.
func (f *filter) Write(data []byte) (int, error) {
	f.pending = append(f.pending, data...)
	for {
		line, rest, isWhole := bytes.Cut(f.pending, []byte("\n"))
		if !isWhole {
			return len(data), nil
		}
		cells := strings.Split(f.secrets.mask(strings.TrimSuffix(string(line), "\r")), "\t")
		for i, cell := range cells {
			cells[i] = report.Plain(cell)
		}
		_, _ = io.WriteString(f.to, strings.Join(cells, "\t")+"\n")
		f.pending = rest
	}
}

func (f *filter) flush() {
	if len(f.pending) > 0 {
		_, _ = f.Write([]byte("\n"))
	}
}
