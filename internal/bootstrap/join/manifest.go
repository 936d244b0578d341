package join

import (
	_ "embed"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/report"
)

//go:embed manifest.yaml.in
var manifestText string

// manifest returns kubeadm's kube-proxy with a kubeconfig of its own, for labelled nodes.
func (j *joiner) manifest(image string) string {
	server := "server: " + strconv.QuoteToASCII(j.cluster.Server)
	if j.serverName != "" {
		server += "\n        tls-server-name: " + strconv.QuoteToASCII(j.serverName)
	}
	return strings.NewReplacer(
		"${NAME}", j.ownProxy(), "${LABEL}", proxyLabel, "${GROUP}", tokenGroup,
		"${SERVER}", server, "${IMAGE}", strconv.QuoteToASCII(image), "${CONFIG}", scalar(j.proxy.config),
	).Replace(manifestText)
}

// scalar returns a ConfigMap's value as a block where that is safe, and else quoted. YAML reads Go's escapes.
// No line of either form starts at the margin, so none can end the document or the shell's here-document.
func scalar(text string) string {
	const newLine = "\n    "
	lines := strings.TrimRight(text, "\n")
	if flat := strings.ReplaceAll(lines, "\n", ""); report.Plain(flat) != flat || strings.TrimSpace(lines) != lines ||
		strings.ContainsAny(flat, "\ufffe\uffff") ||
		strings.Contains(lines, " \n") { // reports trim their lines
		return strconv.QuoteToASCII(text)
	}
	return "|" + newLine + strings.ReplaceAll(lines, "\n", newLine)
}
