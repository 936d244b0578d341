package controllers

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// A Version is a controller's release. The zero value is an unknown one, to
// which the newest rules apply.
type Version struct {
	parts [3]int
	known bool
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?(?:$|[-+_.])`)

// ParseVersion reads a tag such as v2.4.6, 1.33 or v1.33.5-eks-113cf36.
// One without a patch number stands for the newest patch.
func ParseVersion(text string) Version {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}
	}
	v := Version{known: true, parts: [3]int{2: newestPatch}}
	for i, digits := range match[1:] {
		if digits != "" {
			v.parts[i], _ = strconv.Atoi(digits)
		}
	}
	return v
}

const newestPatch = 1 << 16

// Known reports whether the version was found.
func (v Version) Known() bool { return v.known }

// Minor returns the minor number of a Kubernetes release, and whether v is one.
func (v Version) Minor() (int, bool) { return v.parts[1], v.known && v.parts[0] == 1 }

// AtLeast reports whether v is the given major, minor and patch release, or a later one.
func (v Version) AtLeast(parts ...int) bool {
	return !v.known || slices.Compare(v.parts[:len(parts)], parts) >= 0
}

// IsBefore reports whether both are known, and v is the earlier release.
func (v Version) IsBefore(other Version) bool {
	return v.known && other.known && slices.Compare(v.parts[:], other.parts[:]) < 0
}

func (v Version) String() string {
	switch {
	case !v.known:
		return "unknown"
	case v.parts[2] == newestPatch:
		return fmt.Sprintf("%d.%d", v.parts[0], v.parts[1])
	}
	return fmt.Sprintf("%d.%d.%d", v.parts[0], v.parts[1], v.parts[2])
}
