package cli

import "runtime/debug"

// version returns what the Go toolchain recorded: a tag or a commit, with +dirty if the checkout had changes.
// No build flag can set it, so it cannot claim a release that the source is not.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}
