// Package config reads the documents that configure Kubernetes' own programs.
// They come as files, inside ConfigMaps and inside user data.
package config

import (
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// Members are the top-level fields of a document.
type Members = map[string]any

// A Locator tells where a top-level field stands.
type Locator func(field string) fact.Origin

// At returns the locator for a document whose fields cannot be told apart by line.
func At(from fact.Origin) Locator { return func(string) fact.Origin { return from } }

var (
	documentMarker = regexp.MustCompile(`(?m)^---[ \t]*(?:#.*)?\r?$`)
	errorLine      = regexp.MustCompile(`line \d+`)
)

// Documents returns the YAML or JSON documents of a text, as JSON. Its error quotes none of the text.
func Documents(text string) (documents [][]byte, err error) {
	for _, piece := range documentMarker.Split(text, -1) {
		raw, err := yaml.YAMLToJSON([]byte(piece))
		if err != nil {
			return nil, errors.New(strings.TrimSuffix("invalid YAML at "+errorLine.FindString(err.Error()), " at "))
		}
		if string(raw) != "null" {
			documents = append(documents, raw)
		}
	}
	return documents, nil
}

// Decode returns a document's fields, or none if it is no object.
func Decode(raw []byte) (members Members) {
	_ = json.Unmarshal(raw, &members, lenient.Syntax) // what is no object has no fields
	return members
}

// Kubelet returns what checks use of a KubeletConfiguration.
func Kubelet(members Members, at Locator) machine.Settings {
	settings := pick(members, at, machine.ClusterDNS, machine.MaxPods, machine.FailCgroupV1)
	if id, _ := members["providerID"].(string); InstanceIn(id) != "" {
		settings[machine.InstanceID] = machine.Setting{Value: InstanceIn(id), From: at("providerID")}
	}
	return settings
}

// Proxy returns what checks use of a KubeProxyConfiguration.
func Proxy(members Members, at Locator) machine.Settings {
	return pick(members, at, machine.NameOverride)
}

func pick(members Members, at Locator, keys ...machine.Key) machine.Settings {
	settings := machine.Settings{}
	for _, key := range keys {
		if value, given := members[string(key)]; given {
			text := Text(value)
			if key == machine.ClusterDNS {
				text = cmdline.Addresses(text)
			}
			settings[key] = cmdline.Setting(text, at(string(key)))
		}
	}
	return settings
}

// Text returns a scalar, or a list of them joined with commas.
func Text(value any) string {
	list, isList := value.([]any)
	if !isList {
		text, _ := lenient.Text(value)
		return text
	}
	texts := make([]string, len(list))
	for i, element := range list {
		texts[i], _ = lenient.Text(element)
	}
	return strings.Join(texts, ",")
}

var instanceID = regexp.MustCompile(`(?:^|[^0-9A-Za-z])(i-[0-9a-f]{17}|i-[0-9a-f]{8})(?:$|[^0-9A-Za-z])`)

// InstanceIn returns the first instance id in a text, or "".
func InstanceIn(text string) string {
	if match := instanceID.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
