# shellcheck shell=bash

# conda_install NAME PACKAGE... keeps the packages in a prefix of the cache, which is made again when the list changes.
conda_install() {
	local prefix=${cache:?}/$1
	shift
	if [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]]; then
		rm -rf "$prefix"
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
		echo "$*" >"$prefix/.packages"
	fi
}
