# shellcheck shell=bash
# Debian's source packages, which hold the test suites that its binary packages leave out.

debian_mirror() {
  # shellcheck disable=SC2016  # apt expands these.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# unpack_debian_source RELEASE PACKAGE DIRECTORY: fills DIRECTORY with the upstream part of the package, from the mirror
# that apt uses here. The release may be any, since apt gets lists of its own and the system's stay as they are.
unpack_debian_source() (
  local mirror work
  mirror=$(debian_mirror)
  if [[ -z $mirror ]]; then
    echo "apt knows no Debian mirror to get the source of $2 from; has apt-get update been run?" >&2
    return 1
  fi
  work=$(mktemp -d) && cd "$work" || return
  trap 'rm -rf "$work"' EXIT
  mkdir -p lists/partial
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >sources.list
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update && "${apt[@]}" source --download-only --only-source "$2" &&
    mkdir -p "$3" && tar --extract --file "$2"_*.orig.tar.*z --directory "$3" --strip-components=1 --no-same-owner
)
