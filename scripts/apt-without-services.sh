#!/bin/sh
# Usage, as root: apt-without-services.sh PACKAGE...
# Debian starts a server as it installs it, and again at every boot. This
# installs packages and does neither.
set -eu

# A policy that is already there is the administrator's, and stands.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
	trap 'rm -f $policy' EXIT
	trap 'exit 1' HUP INT TERM
	printf '#!/bin/sh\nexit 101\n' >$policy
	chmod +x $policy
fi

enabled_services() {
	systemctl list-unit-files --type=service,socket --state=enabled --no-legend 2>/dev/null | cut -d ' ' -f 1
}
before=$(enabled_services)

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -qq --no-install-recommends -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=300 "$@" >/dev/null

for service in $(enabled_services); do
	echo "$before" | grep -qxF "$service" || systemctl disable --quiet "$service"
done
