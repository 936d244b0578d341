# shellcheck shell=bash
# Sourced by lab/run and .ci/run.

# with_policy_controller takes the lab's folder, its cache and a command. It runs that so that go also compiles the test of AWS's
# network policy controller.
#
# One of its files, which the resolver does not use, needs an older client-go than the lab's. A module of its own would compile
# all of Kubernetes's libraries a second time. So a copy without that file takes the module's place.
with_policy_controller() {
	local module=github.com/aws/amazon-network-policy-controller-k8s version copy workspace
	version=$(go -C "$1" list -m -f '{{.Version}}' "$module")
	copy=$2/policy-controller-$version
	if [[ ! -d $copy ]]; then
		go -C "$1" mod download "$module"
		mkdir -p "$2"
		rm -rf "$copy.part"
		cp -R "$(go -C "$1" list -m -f '{{.Dir}}' "$module")" "$copy.part"
		chmod -R u+w "$copy.part"
		rm "$copy.part/pkg/k8s/configmap_store.go"
		mv "$copy.part" "$copy"
	fi
	workspace=$copy.$(cksum <<<"$1" | cut -d ' ' -f 1).work
	rm -f "$workspace"
	GOWORK=$workspace go work init "$1"
	go work edit -replace "$module=$copy" "$workspace"
	GOWORK=$workspace GOFLAGS="$(go env GOFLAGS) -tags=policycontroller" "${@:3}"
}
