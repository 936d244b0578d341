package files

import (
	"bytes"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
)

const (
	headSize   = 256 << 10 // how much of a file decides its syntax
	glanceSize = 4 << 10   // how much says what else it is
)

type syntax int

const (
	plainText syntax = iota
	jsonSyntax
	yamlSyntax
)

// A shape is what the head of a file shows.
type shape struct {
	syntax syntax
	// familiar is set if it has keys of Kubernetes or AWS. A fault in such a file
	// is an error, while one in another tool's file is none of kubeseam's business.
	familiar bool
	// fenced is set if the documents stand in Markdown code fences, with prose around them.
	fenced bool
	// templated is set if it has the marks of a template language, and observed if it has those of an object in a cluster.
	templated, observed bool
	// kinds holds the kinds that it names, even if it does not parse.
	kinds []string
	// directs is set if it has a directive of a strategic merge patch, such as that to delete.
	directs bool
}

var (
	jsonStart = regexp.MustCompile(`^[ \t]*(?:\{\s*(?:["}]|$)|\[\s*(?:[{\]]|$))`)
	jsonKey   = regexp.MustCompile(`"(\w+)"\s*:`)
	yamlKey   = regexp.MustCompile(`^(?:- )?["']?(\w+)["']?:(?:\s|$)`)
	// YAML in braces, as kubectl -o kyaml prints it, differs from JSON in its bare keys.
	flowStart = regexp.MustCompile(`^\{\s*(?:#.*\s*)*\w+:\s`)
	// What a terminal or a chat puts around a command's output.
	clutter = regexp.MustCompile("^(?:```|~~~|[$%>❯] |PS .*> |\\[?[\\w.-]+@[\\w.-]+[: ].*[$#%] |Warning: |[IWE]\\d{4} \\d\\d:)")
)

func isFence(line []byte) bool {
	return bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("~~~"))
}

func isFamiliarKey(key string) bool {
	isOnlyAWSs := slices.ContainsFunc(aws.RepliesWith(key), func(reply *aws.Reply) bool { return !reply.IsCommon })
	return key == "apiVersion" || key == "serverVersion" || key == "terraform_version" || isOnlyAWSs
}

func startsJSON(text []byte) bool {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return jsonStart.Match(line) && !logs.IsLogLine(line)
}

func sniff(head []byte) shape {
	found := shape{templated: templateMark.Match(head), observed: observedMark.Match(head)}
	found.kinds, found.directs = namedKinds(head), bytes.Contains(head, []byte(patchDirective))
	for _, match := range jsonKey.FindAllSubmatch(head, 64) {
		found.familiar = found.familiar || isFamiliarKey(string(match[1])) || string(match[1]) == "resourcesVpcConfig"
	}
	sawKeys, hasAPIVersion, rest := false, bytes.Contains(head, []byte("apiVersion:")), head
	for line := range bytes.Lines(head) {
		if hasAPIVersion && line[0] == '{' && flowStart.Match(rest) {
			found.syntax, found.familiar = yamlSyntax, true
			return found
		}
		rest = rest[len(line):]
		found.fenced = found.fenced || isFence(line)
		if match := yamlKey.FindSubmatch(line); match != nil {
			sawKeys = true
			key := string(match[1])
			if isFamiliarKey(key) || key == "kind" || key == "items" || key == "spec" || aws.RepliesWith(key) != nil ||
				aws.IsUnusedReply(key) {
				found.syntax = yamlSyntax
				found.familiar = isFamiliarKey(key) || hasAPIVersion || bytes.Contains(head, []byte("configBase:"))
				return found
			}
		}
		// An indented brace after YAML keys belongs to a block scalar.
		if startsJSON(line) && (!sawKeys || line[0] != ' ') {
			found.syntax = jsonSyntax
			return found
		}
	}
	found.familiar = found.familiar && !sawKeys
	return found
}

func refuseBinary(head []byte) error {
	switch hasZeros := bytes.IndexByte(head[:min(len(head), 1024)], 0) >= 0; {
	case len(bytes.TrimSpace(head)) == 0:
		return skip("empty")
	case hasZeros && utf8.Valid(head): // unlike binary data
		return skip("not text in UTF-8, or in UTF-16 with a byte order mark")
	case hasZeros:
		return skip("not text")
	}
	return nil
}

var (
	kubectlTable = signOf(`(?m)^(?:NAMESPACE +)?NAME {2,}[A-Z]`, "NAME  ")
	describeText = signOf(`(?m)^Name: {2,}\S`, "Name:  ")
	awsTable     = signOf(`(?m)^\| +(?:Describe|List|Get)\w+ +\|`, "| ")
	awsError     = regexp.MustCompile(`An error occurred \(\w+\) when calling the \w+ operation`)
)

// refuseText names the kinds of text that have bits of YAML or JSON inside, and are neither.
func refuseText(head []byte) string {
	switch {
	case describeText.Match(head):
		return "output of kubectl describe for something other than nodes; use kubectl get -o json"
	}
	return ""
}

// describeOther says what a file that gave nothing is, and how to make one that would.
func describeOther(head []byte) string {
	switch {
	case kubectlTable.Match(head):
		return "a table from kubectl get; save it again with -o json"
	case awsTable.Match(head):
		return "a table from the AWS CLI; save it again with --output json"
	case awsError.Match(head):
		return "holds an error in place of a reply: " + string(awsError.Find(head))
	}
	return unrecognised
}

const unrecognised = "not Kubernetes or AWS output, a node's file, an installer's configuration or a log"

// A sign is a pattern that is tried on every file. Words of which each match has one spare most files the slow search.
type sign struct {
	pattern *regexp.Regexp
	words   []string
}

func signOf(pattern string, words ...string) sign { return sign{regexp.MustCompile(pattern), words} }

func (s sign) Match(text []byte) bool {
	return slices.ContainsFunc(s.words, func(word string) bool { return bytes.Contains(text, []byte(word)) }) &&
		s.pattern.Match(text)
}
