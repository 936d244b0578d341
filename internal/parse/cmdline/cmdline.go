// Package cmdline reads the command lines of the kubelet and kube-proxy, wherever they are written down.
package cmdline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

// Computed stands in a word for the part that only running something would tell.
// It is a private-use character, which no real option holds.
const Computed = "\uE000"

// IsComputed reports whether any part of text is computed.
func IsComputed(text string) bool { return strings.Contains(text, Computed) }

// Withheld stands for a value that does not have its field's form. One that
// slipped from another option may be a secret. Checks take this for redacted.
const Withheld = "<not shown>"

var (
	// No name, address or path in use looks like an assignment, a URL with a user, a PEM block or a bootstrap token.
	misplaced = regexp.MustCompile(`[=@\n]|^-----|^[a-z0-9]{6}\.[a-z0-9]{16}$`)
	// None and null are what the AWS CLI and jq print for a missing field, and an option takes the place of an empty variable.
	addressList = regexp.MustCompile(`^(?:(?:[0-9a-fA-F]{0,4}(?:[.:,/ ]+[0-9a-fA-F]{0,4})*)|None|null|--[a-z][a-z0-9-]{1,32})$`)
)

// Addresses returns text if it has the form of IP addresses or ranges, valid or not.
func Addresses(text string) string {
	text = strings.TrimSpace(text)
	if IsComputed(text) || addressList.MatchString(strings.Trim(text, "[]")) {
		return text
	}
	return Withheld
}

// URL returns an API server's address without a user, password, path or query.
func URL(text string) string {
	if address := inet.ParseAddress(text, inet.HTTPSPort); address.IsPlain() && !misplaced.MatchString(address.Host) {
		return address.URL()
	}
	return Withheld
}

// Setting returns a word as a setting.
func Setting(word string, from fact.Origin) machine.Setting {
	if IsComputed(word) {
		return machine.Setting{Computed: true, From: from}
	}
	word = strings.TrimSpace(word)
	if misplaced.MatchString(word) {
		word = Withheld
	}
	return machine.Setting{Value: strings.Clone(word), From: from}
}

// Fields splits text at spaces outside quotes, as systemd and Windows do.
// A backslash is special only before a quote, since Windows paths are full of them.
func Fields(text string) (words []string) {
	var word strings.Builder
	var quote byte
	begun := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && text[i+1] == '"':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, begun = c, true
		case quote == 0 && strings.IndexByte(" \t\r\n", c) >= 0:
			if begun {
				words = append(words, word.String())
			}
			word.Reset()
			begun = false
		default:
			word.WriteByte(c)
			begun = true
		}
	}
	if begun {
		words = append(words, word.String())
	}
	return words
}

// Program returns the name in a path of either system, without .exe.
func Program(path string) string {
	return strings.TrimSuffix(strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:]), ".exe")
}

// valuesInUse are the only flags whose values are kept. None of them holds a secret.
var valuesInUse = []string{
	"cloud-provider", "cluster-dns", "config", "config-dir", "hostname-override", "kubeconfig",
	"fail-cgroupv1", "master", "max-pods", "node-ip", "node-labels", "provider-id",
}

// InUse returns those flags.
func InUse() []string { return slices.Clone(valuesInUse) }

// IsInUse reports whether a model reads the flag's value.
func IsInUse(name string) bool { return slices.Contains(valuesInUse, name) }

var flagWord = regexp.MustCompile(`(?s)^--([a-z][a-z0-9_-]{0,63})(?:(=)(.*))?$`)

// Parse reads the words of a command line. Those that are no flags are dropped.
func Parse(words []string, from fact.Origin) *machine.CommandLine {
	line := &machine.CommandLine{From: from}
	for i := 0; i < len(words); i++ {
		match := flagWord.FindStringSubmatch(words[i])
		if match == nil {
			line.Open = line.Open || strings.HasPrefix(strings.TrimLeft(words[i], "-"), Computed)
			continue
		}
		name, value := strings.Clone(strings.ReplaceAll(match[1], "_", "-")), match[3]
		// A switch takes no value from the next word.
		if match[2] == "" && IsInUse(name) && name != "fail-cgroupv1" && i+1 < len(words) {
			i++
			value = words[i]
		}
		line.Flags = append(line.Flags, Flag(name, value, from))
	}
	return line
}

// Flag returns a flag with as much of its value as is kept.
func Flag(name, value string, from fact.Origin) machine.Flag {
	switch {
	case !IsInUse(name):
		value = ""
	case name == "node-labels":
		value = plainLabels(value)
		if !IsComputed(value) {
			return machine.Flag{Name: name, Setting: machine.Setting{Value: value, From: from}}
		}
	case name == "master" && value != "" && !IsComputed(value):
		value = URL(value)
	case name == "cluster-dns" || name == "node-ip":
		value = Addresses(value)
	}
	return machine.Flag{Name: name, Setting: Setting(value, from)}
}

var labelValue = regexp.MustCompile(`^[\w.-]{1,63}$`)

// plainLabels keeps a label's key alone where its value is computed, or is none that a Node could have.
func plainLabels(labels string) string {
	var keys []string
	for label := range strings.SplitSeq(labels, ",") {
		key, value, _ := strings.Cut(strings.Trim(label, ` "'`), "=")
		if key == "" || IsComputed(key) || misplaced.MatchString(key) {
			continue
		}
		if !machine.IsReservedLabel(key) && labelValue.MatchString(value) && !IsComputed(value) && !misplaced.MatchString(value) {
			key += "=" + value
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 && IsComputed(labels) {
		return Computed
	}
	return strings.Join(keys, ",")
}
