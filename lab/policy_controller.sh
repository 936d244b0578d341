# shellcheck shell=bash
# Sourced by lab/run and .ci/run.

# policy_controller_flags takes the lab's folder and its cache, and prints the flags with which go compiles the test of AWS's
# network policy controller.
#
# One of its files, which the resolver does not use, needs an older client-go than the lab's. A module of its own would compile
# all of Kubernetes's libraries a second time. So a copy without that file takes the module's place.
policy_controller_flags() {
	local module=github.com/aws/amazon-network-policy-controller-k8s version copy files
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
	files=$copy.$(cksum <<<"$1" | cut -d ' ' -f 1)
	cp "$1/go.mod" "$files.mod"
	cp "$1/go.sum" "$files.sum"
	go -C "$1" mod edit -replace "$module=$copy" "$files.mod"
	echo "-tags=policycontroller -modfile=$files.mod"
}
