// Package cmdline reads the command lines of the kubelet and kube-proxy, wherever they are written down.
package cmdline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Computed stands in a word for the part that only running something would tell.
// It is a private-use character, which no real option holds.
const Computed = "\uE000"

// IsComputed reports whether any part of text is computed.
func IsComputed(text string) bool { return strings.Contains(text, Computed) }

// Setting returns a word as a setting.
func Setting(word string, from fact.Origin) snapshot.Setting {
	if IsComputed(word) {
		return snapshot.Setting{Computed: true, From: from}
	}
	return snapshot.Setting{Value: strings.Clone(strings.TrimSpace(word)), From: from}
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
	"master", "max-pods", "node-ip", "node-labels", "provider-id",
}

// IsInUse reports whether a model reads the flag's value.
func IsInUse(name string) bool { return slices.Contains(valuesInUse, name) }

var flagWord = regexp.MustCompile(`(?s)^--([a-z][a-z0-9_-]{0,63})(?:(=)(.*))?$`)

// Parse reads the words of a command line. Those that are no flags are dropped.
func Parse(words []string, from fact.Origin) *snapshot.CommandLine {
	line := &snapshot.CommandLine{From: from}
	for i := 0; i < len(words); i++ {
		match := flagWord.FindStringSubmatch(words[i])
		if match == nil {
			line.Open = line.Open || strings.HasPrefix(strings.TrimLeft(words[i], "-"), Computed)
			continue
		}
		name, value := strings.Clone(strings.ReplaceAll(match[1], "_", "-")), match[3]
		if match[2] == "" && IsInUse(name) && i+1 < len(words) {
			i++
			value = words[i]
		}
		line.Flags = append(line.Flags, Flag(name, value, from))
	}
	return line
}

// Flag returns a flag with as much of its value as is kept.
func Flag(name, value string, from fact.Origin) snapshot.Flag {
	switch {
	case !IsInUse(name):
		value = ""
	case name == "node-labels":
		value = labelKeys(value)
	case name == "master" && value != "" && !IsComputed(value):
		value = snapshot.ParseAddress(value, snapshot.HTTPSPort).URL()
	}
	return snapshot.Flag{Name: name, Setting: Setting(value, from)}
}

// labelKeys drops the values, which are often computed while the keys are not.
func labelKeys(labels string) string {
	var keys []string
	for label := range strings.SplitSeq(labels, ",") {
		key, _, _ := strings.Cut(label, "=")
		if key = strings.Trim(key, ` "'`); key != "" && !IsComputed(key) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 && IsComputed(labels) {
		return Computed
	}
	return strings.Join(keys, ",")
}
