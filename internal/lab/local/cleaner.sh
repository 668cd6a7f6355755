# Usage: cleaner.sh SIGNAL DIRECTORY
#
# Reads the id of the server's current process, or an empty line when there is
# none, until its input closes: the kernel does that however the parent ends.
# Then ends that process with SIGNAL, and removes DIRECTORY.
trap '' HUP INT TERM

pid=
while read -r line; do
	pid=$line
done

if [ -n "$pid" ]; then
	kill -s "$1" -- "-$pid"
	kill -s CONT -- "-$pid"
	tries=30
	while [ "$tries" -gt 0 ] && kill -0 "$pid"; do
		sleep 0.1
		tries=$((tries - 1))
	done
	[ "$tries" -gt 0 ] || kill -s KILL -- "-$pid"
fi

rm -rf -- "$2"
