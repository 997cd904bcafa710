# For the scripts that fill a new folder, their first argument, from Debian's arm64 packages.
# They install nothing, and need no privilege.
set -euo pipefail
work=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache/archives/partial result
: >status
options=(-qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64
	-oDir::State::Lists="$work/lists" -oDir::Cache="$work/cache" -oDir::State::status="$work/status")
apt-get "${options[@]}" update

# Prints the last package, in the order of versions, whose name matches a pattern.
newest() {
	apt-cache "${options[@]}" search --names-only "$1" | cut -d' ' -f1 | sort -V | tail -n1
}

# Downloads those of some packages and their dependencies that match a pattern.
download() {
	rm -f ./*.deb
	apt-cache "${options[@]}" depends --recurse --important "${@:2}" | grep -E "^($1)" | xargs apt-get "${options[@]}" download
}
