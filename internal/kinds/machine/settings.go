package machine

import (
	"strings"

	"k8s.io/kubelet/pkg/apis"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A Setting is one value from a file, a command line or user data.
type Setting struct {
	Value string `json:"Value"`
	// Computed is set, and Value empty, if only running something would tell the value.
	Computed bool        `json:"Computed"`
	From     fact.Origin `json:"From"`
}

// Fact returns the value. It is unknown if it is computed; name then says of what.
func (s Setting) Fact(name string) fact.Fact[string] {
	if s.Computed {
		return fact.Unknown[string](Machines.Need(name + ", which is worked out at boot"))
	}
	return fact.Known(s.Value, s.From)
}

// A Key names a Setting. Its text is how findings speak of it.
type Key string

// Settings holds the values that a source gives. A key that is missing was not given.
type Settings map[Key]Setting

// Has reports whether the key was given.
func (s Settings) Has(key Key) bool {
	_, ok := s[key]
	return ok
}

// Text returns a key's value, or "" if it is missing or computed.
func (s Settings) Text(key Key) string { return s[key].Value }

// A CommandLine is a program's flags in order. It has every flag's name, but
// only the values that a model reads: the others may hold secrets.
type CommandLine struct {
	Flags []Flag `json:"Flags"`
	// Open is set if a part that is worked out at boot may hold further flags.
	Open bool `json:"Open"`
	// Unread names a file with further flags that the input lacks, or is "".
	Unread string      `json:"Unread"`
	From   fact.Origin `json:"From"`
}

// All returns each use of a flag. A nil command line has none.
func (c *CommandLine) All(name string) (uses []Setting) {
	if c == nil {
		return nil
	}
	for _, flag := range c.Flags {
		if flag.Name == name {
			uses = append(uses, flag.Setting)
		}
	}
	return uses
}

// Last returns the use of a flag that wins.
func (c *CommandLine) Last(name string) (Setting, bool) {
	uses := c.All(name)
	if len(uses) == 0 {
		return Setting{}, false
	}
	return uses[len(uses)-1], true
}

// Append adds the flags of a later part of the command line.
func (c *CommandLine) Append(more *CommandLine) {
	if more != nil {
		c.Flags, c.Open = append(c.Flags, more.Flags...), c.Open || more.Open
	}
}

// A Flag is one flag of a command line. Its Name has no leading dashes.
type Flag struct {
	Name string `json:"Name"`
	Setting
}

// IsReservedLabel reports whether the kubelet refuses a key in --node-labels, as ValidateKubeletFlags does.
func IsReservedLabel(key string) bool {
	namespace, _, hasNamespace := strings.Cut(key, "/")
	isReserved := hasNamespace &&
		(strings.HasSuffix("."+namespace, ".kubernetes.io") || strings.HasSuffix("."+namespace, ".k8s.io"))
	return isReserved && !apis.IsKubeletLabel(key)
}
