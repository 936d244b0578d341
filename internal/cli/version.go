package cli

import "runtime/debug"

// version returns what the Go toolchain recorded: a release for go install, or a commit for a build in a clone.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}
