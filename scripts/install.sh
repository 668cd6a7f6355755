#!/bin/sh
# Usage: install.sh demo|test|test-long
# Installs the programs that are missing, with apt or Homebrew. poolwatch runs
# private copies of them, so no system service is started. test-long also puts
# two releases of MySQL from conda-forge in the user's cache directory, and the
# libraries of a Node and a Python service in bin/.
set -eu

scripts=$(dirname "$0")
apt_packages=
brew_packages=
by_hand=

# found succeeds if any argument is a program on PATH or a file.
found() {
	for candidate; do
		if [ -e "$candidate" ] || PATH=$PATH:/usr/sbin command -v "$candidate" >/dev/null; then
			return 0
		fi
	done
	return 1
}

# need DEBIAN_PACKAGE HOMEBREW_PACKAGE CANDIDATE...; "-" where Homebrew has none.
need() {
	apt_package=$1 brew_package=$2
	shift 2
	found "$@" && return
	apt_packages="$apt_packages $apt_package"
	if [ "$brew_package" = - ]; then
		by_hand="$by_hand $apt_package"
	else
		brew_packages="$brew_packages $brew_package"
	fi
}

demo_needs() {
	need postgresql postgresql@17 postgres /usr/lib/postgresql/*/bin/postgres /usr/pgsql-*/bin/postgres \
		/opt/homebrew/opt/postgresql*/bin/postgres /usr/local/opt/postgresql*/bin/postgres
	need redis-server redis redis-server valkey-server
}

test_needs() {
	demo_needs
	need prometheus prometheus prometheus
	need prometheus-alertmanager - amtool
	need pgbouncer pgbouncer pgbouncer
	need mariadb-server mariadb mariadbd
	need rabbitmq-server rabbitmq rabbitmq-server
	need chromium google-chrome chromium chromium-browser google-chrome "/Applications/Google Chrome.app"
	need default-jdk-headless openjdk javac
	need maven maven mvn
	need libhikaricp-java - /usr/share/java/HikariCP.jar
	need libslf4j-java - /usr/share/java/slf4j-nop.jar
	need libpostgresql-jdbc-java - /usr/share/java/postgresql.jar
	need libmariadb-java - /usr/share/java/mariadb-java-client.jar
	# The race detector needs a C compiler on Linux only.
	if [ "$(uname)" = Linux ]; then
		need gcc - gcc
		need libc6-dev - /usr/include/stdlib.h
	fi
}

long_test_needs() {
	test_needs
	need nodejs node node
	need npm node npm
	# Debian's Python makes no virtual environment without a further package.
	python3 -c 'import ensurepip' 2>/dev/null || need python3-venv python
}

with_apt() {
	if [ "$(id -u)" = 0 ]; then
		as_root=
	elif found sudo && { [ -t 0 ] || sudo -n true 2>/dev/null; }; then
		as_root=sudo
	else
		echo "Some programs are missing, and installing them takes root. As root, run:" >&2
		echo "  apt-get update && apt-get install --no-install-recommends$apt_packages" >&2
		exit 1
	fi
	echo "Installing with ${as_root:+sudo and }apt, without starting any service:$apt_packages" >&2
	# shellcheck disable=SC2086 # one word for each package
	$as_root "$scripts/apt-without-services.sh" $apt_packages
}

with_brew() {
	if [ -n "$brew_packages" ]; then
		echo "Installing with Homebrew, without starting any service:$brew_packages" >&2
		# shellcheck disable=SC2086 # one word for each package
		brew install $brew_packages
	fi
	if [ -n "$by_hand" ]; then
		echo "Homebrew has nothing like these Debian packages, so the tests that use them will fail:$by_hand" >&2
	fi
}

# mysql_from_conda_forge RELEASE SPEC installs it where internal/lab/local looks for it.
mysql_from_conda_forge() {
	prefix=${XDG_CACHE_HOME:-$HOME/.cache}/poolwatch/mysql-$1
	[ -x "$prefix/bin/mysqld" ] && return
	for conda in micromamba mamba conda; do
		if command -v $conda >/dev/null; then
			echo "Installing $2 with $conda, in $prefix" >&2
			$conda create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$2"
			return
		fi
	done
	echo "The long tests take MySQL from conda-forge. Install micromamba, mamba or conda, and run this again." >&2
	exit 1
}

# otlp_senders installs what the services that push OTLP import. A copy of each list marks it as installed.
otlp_senders() {
	lists=$scripts/../internal/collect/source/endtoend/testdata/otlp bin=$scripts/../bin
	if ! cmp -s "$lists/package.json" "$bin/node/installed"; then
		mkdir -p "$bin/node" && cp "$lists/package.json" "$bin/node"
		(cd "$bin/node" && npm install --ignore-scripts --no-audit --no-fund --no-package-lock)
		cp "$lists/package.json" "$bin/node/installed"
	fi
	if ! cmp -s "$lists/requirements.txt" "$bin/python/installed"; then
		python3 -m venv --clear "$bin/python"
		"$bin/python/bin/pip" install --quiet --disable-pip-version-check --requirement "$lists/requirements.txt"
		cp "$lists/requirements.txt" "$bin/python/installed"
	fi
}

case ${1-} in
demo) demo_needs ;;
test) test_needs ;;
test-long) long_test_needs ;;
*)
	echo "usage: $0 demo|test|test-long" >&2
	exit 2
	;;
esac

if [ -z "$apt_packages" ]; then
	: # Nothing is missing.
elif found apt-get; then
	with_apt
elif found brew; then
	with_brew
else
	echo "Found neither apt nor Homebrew. Install your system's equivalents of these Debian packages:$apt_packages" >&2
	exit 1
fi

if [ "$1" = test-long ]; then
	otlp_senders
	mysql_from_conda_forge 8.4 'mysql-server=8.4'
	mysql_from_conda_forge newest mysql-server
fi
